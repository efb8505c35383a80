import assert from 'node:assert/strict';
import { test } from 'node:test';
import { money } from '../src/money.js';

test('shows cents as dollars', () => assert.equal(money(1250), '$12.50'));
