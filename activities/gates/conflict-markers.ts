import { listed } from '../../domain/text.ts';
import { isDocumentation } from '../../domain/verification/test-guard/layout.ts';
import { changesBetween } from '../../workspace/git/changes.ts';
import { readBuildNotes } from '../worktrees/build-notes.ts';
import { fileMatcher, type Gate, type GateFinding } from './gate.ts';

const MARKER = /^(?:<{7}|>{7}|\|{7})(?: |\r?$)/;
/**
 * A looser pattern, used only in files that conflicted. In other files it would match a line of `=` used as a
 * divider.
 */
const MARKER_AFTER_CONFLICT = /^(?:<{7,}|>{7,}|\|{7,}|={7})(?: |\r?$)/;

/** Refuses new conflict markers, and asks for review of conflicted files that the agent left untouched. */
export const conflictMarkers: Gate = {
  name: 'conflict_markers',
  async inspect({ run, input, files }) {
    const { conflicts, start } = readBuildNotes(run, input.key);
    const isFixture = fileMatcher(run.spec.gates.fixtures);
    const findings: GateFinding[] = [];
    for (const file of files) {
      const conflicted = conflicts.includes(file.path);
      if (isFixture(file) && !conflicted) continue;
      const marker = conflicted && !isDocumentation(file.path) ? MARKER_AFTER_CONFLICT : MARKER;
      const lines = file.text().split('\n');
      const [first] = await file.keepNewLines(
        lines.flatMap((text, index) => (marker.test(text) ? { line: index + 1 } : [])),
      );
      if (first)
        findings.push({
          effect: 'refuse',
          message: `${file.path}:${first.line} has a conflict marker`,
          advice: 'Resolve each conflict so that both sides keep their intent, and remove the markers.',
        });
    }

    if (findings.length > 0 || conflicts.length === 0 || !start) return findings;
    // A binary or deleted file has no conflict markers, so check whether the agent touched it instead.
    const touched = (await changesBetween(run.git, start, input.candidate.tree)).map(({ path }) => path);
    const left = conflicts.filter((path) => !touched.includes(path));
    return left.length > 0
      ? [{ effect: 'review', message: `the agent did not touch the conflict in ${listed(left, 4)}` }]
      : [];
  },
};
