import type { Usage } from '../run/spending/usage.ts';
import type { VerificationInput } from '../verification/verification.ts';

/** The reviewer works in the slot of the best-ranked candidate, whose input this extends. */
export interface PickInput extends VerificationInput {
  /** The candidates that passed their checks, in the order of their numbers. */
  finalists: { number: number; commit: string }[];
}

export interface PickResult {
  /** The number of the chosen candidate. Null if the reviewer named none. */
  number: number | null;
  usage: Usage;
}
