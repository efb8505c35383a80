import assert from 'node:assert/strict';
import { test } from 'node:test';
import { discount } from '../src/discount.js';

test('never pays the customer', () => assert.throws(() => discount(100, 150), RangeError));
