import { join } from 'node:path';
import * as z from 'zod';
import type { MergedFinding } from '../../domain/pipeline/findings.ts';
import { reviewSchema } from '../../domain/verification/review/review.ts';
import { JsonFile, readIfPresent, replaceFile } from '../../workspace/files.ts';
import { namesIn } from '../../workspace/paths.ts';
import type { Documents } from '../../workspace/plan/format.ts';
import { digest } from '../../workspace/store/digest.ts';
import type { RunFiles } from '../../workspace/store/run-files/layout.ts';

const findingsSchema = z.object({
  version: z.literal(1),
  findings: z.array(reviewSchema.shape.findings.element.extend({ reviewers: z.array(z.string()) })),
});

const shownSchema = z.object({ version: z.literal(1), runId: z.string(), digest: z.string() });

export const digestOfDraft = ({ plan, objective }: Documents): string =>
  digest(JSON.stringify([plan, objective]), 16);

/**
 * The files that a pipeline has produced. They outlive the run, so a resumed pipeline repeats no agent call.
 */
export class PipelineFolder {
  readonly dir: string;

  constructor(layout: RunFiles, id: string) {
    this.dir = join(layout.pipelines, id);
  }

  path(name: string): string {
    return join(this.dir, name);
  }

  read(name: string): string | undefined {
    return readIfPresent(this.path(name))?.toString();
  }

  write(name: string, text: string): void {
    replaceFile(this.path(name), text);
  }

  /** The drafted plan as it is on disk, where the user may have edited it. */
  draft(): Documents | undefined {
    const plan = this.read('tasks.json');
    return plan === undefined ? undefined : { plan, objective: this.read('prd.md') ?? null, progress: null };
  }

  /** The version of the plan that the user has seen at the gate. Null if none has been shown since it was drafted. */
  get shown(): JsonFile<z.infer<typeof shownSchema>> {
    return new JsonFile(this.path('shown.json'), shownSchema);
  }

  /** The accepted answer to a call, if there is one. */
  answer(call: string): string | undefined {
    return this.read(`answers/${call}.md`);
  }

  findings(commit: string): JsonFile<{ version: 1; findings: MergedFinding[] }> {
    return new JsonFile(this.path(`findings-${commit.slice(0, 10)}.json`), findingsSchema);
  }
}

/**
 * The findings of the latest review of a commit, by any pipeline or `ralph review`. Null if it has not been
 * reviewed.
 */
export function findingsOn(layout: RunFiles, commit: string): MergedFinding[] | null {
  const reviews = namesIn(layout.pipelines).map((id) =>
    new PipelineFolder(layout, id).findings(commit).read(),
  );
  return reviews.findLast(Boolean)?.findings ?? null;
}
