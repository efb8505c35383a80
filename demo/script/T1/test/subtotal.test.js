import assert from 'node:assert/strict';
import { test } from 'node:test';
import { subtotal } from '../src/subtotal.js';

test('multiplies by the count', () => assert.equal(subtotal([{ cents: 250, count: 3 }]), 750));
