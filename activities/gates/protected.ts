import { listed } from '../../domain/text.ts';
import { fileMatcher, type Gate } from './gate.ts';

/** Refuses changes to the paths listed under `protected` in [gates]. */
export const protectedPaths: Gate = {
  name: 'protected paths',
  async inspect({ run, files }) {
    const paths = files.filter(fileMatcher(run.spec.gates.protected)).map(({ path }) => path);
    if (paths.length === 0) return [];
    const advice = 'Put those files back as they were, or say that the task is blocked.';
    return [
      { effect: 'refuse', message: `it changes ${listed(paths, 4)}, which no task may change`, advice },
    ];
  },
};
