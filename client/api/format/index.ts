// Pure functions and labels that views use to display the API's results. The dashboard page and the
// extension bundle this module, so nothing that it imports may use Node or do I/O.
export { PROVIDER_NAMES } from '../../../domain/agent/provider.ts';
export { MOST_CANDIDATES } from '../../../domain/candidates/start.ts';
export { describeSettings, SETTINGS_RISK } from '../../../domain/config/consent.ts';
export { type Blockers, blockersOf } from '../../../domain/reporting/blockers.ts';
export { runControls } from '../../../domain/reporting/controls.ts';
export { labelOf, runLabel, taskLabel } from '../../../domain/reporting/labels.ts';
export { flakyNote, needsPerson, progressOf } from '../../../domain/reporting/status.ts';
export {
  CHECKED_CODE,
  checkLabel,
  describeCriterion,
  describeUnfinished,
  isMeasurement,
  proofCounts,
  proofLabels,
  proofWarnings,
} from '../../../domain/reporting/text/proof.ts';
export { describeBudget } from '../../../domain/reporting/text/stop.ts';
export { elapsedMs } from '../../../domain/run/spending/budget.ts';
export {
  addUsage,
  describeCost,
  describeUsage,
  dollars,
  NO_USAGE,
  tokensOf,
} from '../../../domain/run/spending/usage.ts';
export { lastAllowedAttempt, MOST_AGENTS } from '../../../domain/run/state.ts';
export { STOP_CATEGORIES } from '../../../domain/run/stop-reason.ts';
export {
  formatDuration,
  grouped,
  listed,
  oneLine,
  plural,
  printable,
  shellQuote,
  shorten,
  withFullStop,
} from '../../../domain/text.ts';
export { shortCommand } from '../../../domain/verification/checks/project-check.ts';
export { PROOFS } from '../../../domain/verification/proof.ts';
