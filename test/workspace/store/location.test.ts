import { cpSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { JsonFile } from '../../../workspace/files.ts';
import { Checkout } from '../../../workspace/store/checkout.ts';
import { digest } from '../../../workspace/store/digest.ts';
import { Home } from '../../../workspace/store/home.ts';
import { rememberLocation } from '../../../workspace/store/location.ts';
import { scratchFolder } from '../../support/scratch.ts';

function usedCheckout() {
  const dir = scratchFolder();
  const home = new Home({ RALPH_HOME: join(dir, 'home') });
  const path = (name) => join(dir, name);
  const open = (name) => new Checkout(home, path(name));
  mkdirSync(path('first/.git'), { recursive: true });
  const first = open('first');
  rememberLocation(first);
  return { path, open, first };
}

test('a checkout that has not moved has the id that version 0.1 gave it', () => {
  const { path, open } = usedCheckout();
  expect(open('first').id).toBe(`first-${digest(path('first'), 8)}`);
});

test('a moved checkout keeps its id, and its stored paths follow it', () => {
  const { path, open, first } = usedCheckout();
  const stored = new JsonFile(first.sideJob.privatePath('paths.json'), z.array(z.string()));
  stored.write(['first', 'first/plan.md', 'first-other'].map(path));
  renameSync(path('first'), path('second'));

  expect(first.hasMoved).toBe(true);
  expect(open('second')).toMatchObject({ id: first.id, worktreeName: 'first', hasMoved: false });
  expect(stored.read()).toEqual(['second', 'second/plan.md', 'first-other'].map(path));

  mkdirSync(path('first/.git'), { recursive: true });
  expect(first.hasMoved).toBe(true);
  expect(open('first').id).not.toBe(first.id);
});

test('a copy is another checkout, even once the original is gone', () => {
  const { path, open, first } = usedCheckout();
  cpSync(path('first'), path('copy'), { recursive: true });
  expect(open('copy').id).not.toBe(first.id);
  expect(open('first').id).toBe(first.id);
  rmSync(path('first'), { recursive: true });
  expect(open('copy').id).not.toBe(first.id);
});
