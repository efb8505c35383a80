import * as z from 'zod';
import { processTable } from './table.ts';

/** Pids are reused, so a process is identified by its pid together with its start time. */
export const identitySchema = z.object({ pid: z.number(), start: z.string() });
export type Identity = z.infer<typeof identitySchema>;

export function identify(pid: number | undefined): Identity | undefined {
  const row = pid === undefined ? undefined : processTable.one(pid);
  return row && { pid: row.pid, start: row.start };
}

export function isAlive<Process extends Identity>(process: Process | null | undefined): process is Process {
  return !!process && processTable.one(process.pid)?.start === process.start;
}

/** Sends a signal, and returns whether it was delivered. Signal 0 only tests that the process exists. */
export function signalPid(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}
