import assert from 'node:assert/strict';
import { test } from 'node:test';
import { discount } from '../src/discount.js';

test('rounds to whole cents', () => assert.equal(discount(999, 10), 899));
