// How API operations fail, and the exit codes that report a result. Safe to bundle for a browser.
export { UntrustedSettingsError } from '../../domain/config/consent.ts';
export { codeOf, messageOf, UserError } from '../../domain/errors.ts';
export { EXIT } from '../../domain/run/stop-reason.ts';
