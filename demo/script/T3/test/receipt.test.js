import assert from 'node:assert/strict';
import { test } from 'node:test';
import { receipt } from '../src/receipt.js';

test('shows the total', () => assert.equal(receipt([{ cents: 500, count: 2 }], 10), 'Total: $9.00'));
