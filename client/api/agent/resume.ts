import type { SessionOptions } from './sessions.ts';

/**
 * The options of a resumed session, and what the user must be told about its permissions. An option that
 * allows more is never inherited. An interrupted request keeps its other options, including those that allow
 * less. After a finished request, only the provider and model are kept.
 */
export function resumedOptions(
  earlier: SessionOptions,
  given: SessionOptions,
  interrupted: boolean,
): { options: SessionOptions; notices: string[] } {
  const { provider, model, noConfirm, sandbox, ...rest } = earlier;
  const options: SessionOptions = {
    ...(interrupted && rest),
    ...((given.provider ?? provider) === provider && { provider, model }),
    ...given,
    ...(interrupted && earlier.dryRun && { dryRun: true }),
    ...(interrupted && sandbox === 'required' && { sandbox }),
  };
  const notices = [
    noConfirm &&
      !options.noConfirm &&
      'The last request had --no-confirm, which is not inherited. Commands need your confirmation.',
    sandbox === 'off' && !given.sandbox && 'The last request had --sandbox off, which is not inherited.',
    options.sandbox === 'required' &&
      given.sandbox !== 'required' &&
      'The interrupted request had --sandbox required, which still applies.',
    options.dryRun &&
      !given.dryRun &&
      'The interrupted request had --dry-run, which still applies. To make changes, start a new session, or resume once that request has finished.',
    earlier.dryRun &&
      !options.dryRun &&
      'The last request had --dry-run, which no longer applies. The agent now changes files. Pass --dry-run to prevent that.',
  ];
  return { options, notices: notices.flatMap((notice) => notice || []) };
}
