// The checkout on this machine from which a team's run was submitted.
import { existsSync } from 'node:fs';
import type { RunManifest } from '../../../domain/remote/submission.ts';
import { sourceCloneFile } from '../../../workspace/remote/run-links.ts';
import { digest } from '../../../workspace/store/digest.ts';
import type { RemoteRunView } from './view.ts';

const digestOf = ({ commit, files }: RunManifest): string => digest(JSON.stringify([commit, files]));

/** Records that the view's latest run was submitted from `root`. */
export function rememberSource({ clone, inbox }: RemoteRunView, root: string): void {
  const manifest = inbox.latest()?.manifest;
  if (!manifest) return;
  const { runId } = manifest.spec;
  sourceCloneFile(clone.checkout).write({ version: 1, runId, root, submitted: digestOf(manifest) });
}

/** The root of that checkout, also if someone has resumed the run since. Undefined if it is not on this machine. */
export function sourceOf({ clone }: RemoteRunView, manifest: RunManifest): string | undefined {
  const source = sourceCloneFile(clone.checkout).read();
  const isSame = source?.runId === manifest.spec.runId || source?.submitted === digestOf(manifest);
  return source && isSame && existsSync(source.root) ? source.root : undefined;
}
