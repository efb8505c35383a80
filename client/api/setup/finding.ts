import { UserError } from '../../../domain/errors.ts';

export interface DoctorResult {
  subject: string;
  level: 'ok' | 'note' | 'problem';
  message: string;
  next?: string;
}

/** Returns what it found, or throws a `UserError` for a problem. */
export type DoctorCheck = () => Promise<string | { note: string }>;

export async function findingOf(subject: string, check: DoctorCheck): Promise<DoctorResult> {
  try {
    const result = await check();
    return typeof result === 'string'
      ? { subject, level: 'ok', message: result }
      : { subject, level: 'note', message: result.note };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { subject, level: 'problem', message: error.message, next: error.next };
  }
}
