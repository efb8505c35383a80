// Gathers what the report shows beyond the status. Evidence manifests outlast retention, so it reads those.
import { join } from 'node:path';
import { PipelineFolder } from '../../../../activities/pipeline/folder.ts';
import { latestCommit } from '../../../../domain/ledger/entries.ts';
import type { LedgerEntry } from '../../../../domain/ledger/schema.ts';
import { isWithinAny } from '../../../../domain/paths.ts';
import type { ReviewedAttempt } from '../../../../domain/reporting/documents/findings.ts';
import type { ReportFacts, TaskFacts } from '../../../../domain/reporting/documents/report.ts';
import type { Status, TaskView } from '../../../../domain/reporting/status.ts';
import type { Evidence } from '../../../../domain/verification/evidence.ts';
import { readDiffstats } from '../../../../workspace/git/commits/diffstats.ts';
import { Git } from '../../../../workspace/git/git.ts';
import { namesIn } from '../../../../workspace/paths.ts';
import { allLandings } from '../../../../workspace/store/all-landings.ts';
import type { Checkout } from '../../../../workspace/store/checkout.ts';
import { JournalReader } from '../../../../workspace/store/run-files/journal.ts';
import type { RunFiles } from '../../../../workspace/store/run-files/layout.ts';
import { readManifestIn } from '../../../../workspace/store/run-files/task-proofs.ts';

/** The user may have rebased the commits since the run. Their trailers still name their attempts. */
async function withCurrentCommits(checkout: Checkout, status: Status): Promise<Status> {
  const landings = await allLandings(checkout, ['HEAD', `refs/heads/${status.branch}`]);
  const commits = new Map(landings.toReversed().map(({ evidence, commit }) => [evidence?.name, commit]));
  const tasks = status.tasks.map((task): TaskView => {
    const ledger = task.ledger.map((entry) =>
      entry.outcome === 'landed' ? { ...entry, commit: commits.get(entry.name) ?? entry.commit } : entry,
    );
    return { ...task, ledger, commit: task.commit && (latestCommit(ledger) ?? task.commit) };
  });
  return { ...status, tasks };
}

const commitsOf = ({ ledger, commit }: TaskView): string[] =>
  [...new Set([...ledger.map((entry) => entry.commit), commit])].filter((one) => one !== null);

export function reviewedAttempt(entry: LedgerEntry, manifest: Evidence | undefined): ReviewedAttempt {
  const reviews = manifest?.verdicts.flatMap(
    (verdict) => (verdict.by === 'reviewer' && verdict.review) || [],
  );
  return {
    entry,
    review: reviews?.at(-1) ?? null,
    proof: manifest?.proof ?? null,
    note: manifest?.claims.progressNote ?? null,
  };
}

async function taskFacts(git: Git, { history }: RunFiles, status: Status): Promise<TaskFacts[]> {
  // Every commit changes the plan, so comparing it would take time in the square of the number of tasks.
  const plan = status.plan && !/^(?:\.\.)?\//.test(status.plan) ? [status.plan] : [];
  const stats = await readDiffstats(git, status.tasks.flatMap(commitsOf), plan);
  return status.tasks.map((task) => {
    const attempts = task.ledger
      .filter(({ kind }) => kind === 'attempt')
      .map((entry) => ({ entry, manifest: readManifestIn(join(history, entry.name)) }));
    const planFiles = attempts.flatMap(({ manifest }) => manifest?.plan.files ?? []);
    return {
      attempts: attempts.map(({ entry, manifest }) => reviewedAttempt(entry, manifest)),
      commits: commitsOf(task)
        .flatMap((commit) => stats.get(commit) ?? [])
        .map((stat) => ({ ...stat, files: stat.files.filter(({ path }) => !isWithinAny(planFiles, path)) })),
    };
  });
}

/** A review's file is named after the commit that it is of, and a later review is of a longer history. */
export async function branchReviews(
  git: Git,
  layout: RunFiles,
  id: string,
): Promise<ReportFacts['branchReviews']> {
  const folder = new PipelineFolder(layout, id);
  const commits = namesIn(folder.dir).flatMap((name) => /^findings-([\da-f]+)\.json$/.exec(name)?.[1] ?? []);
  const reviews = await Promise.all(
    commits.map(async (commit) => ({
      depth: Number((await git.ask(['rev-list', '--count', commit, '--'])) ?? 0),
      findings: folder.findings(commit).read()?.findings ?? [],
    })),
  );
  return reviews.sort((a, b) => a.depth - b.depth).map(({ findings }) => findings);
}

export async function gatherReportFacts(
  checkout: Checkout,
  layout: RunFiles,
  stored: Status,
): Promise<ReportFacts> {
  const git = new Git(checkout.root);
  const status = await withCurrentCommits(checkout, stored);
  return {
    status,
    events: [...new JournalReader(layout.journal, { withoutOutput: true }).read()],
    tasks: await taskFacts(git, layout, status),
    branchReviews: status.pipeline ? await branchReviews(git, layout, status.pipeline.id) : [],
  };
}
