import { relative } from 'node:path';
import { mergeFindings } from '../../domain/pipeline/findings.ts';
import { readReview } from '../../domain/verification/review/review.ts';
import type { Job } from '../context.ts';
import type { Activities } from '../contract.ts';
import { PipelineFolder } from './folder.ts';

export async function collectFindings(
  { run }: Job,
  { pipelineId, head, calls }: Parameters<Activities['collectFindings']>[0],
): ReturnType<Activities['collectFindings']> {
  const folder = new PipelineFolder(run.layout, pipelineId);
  const reviews = calls.flatMap(({ name, lens = '' }) => {
    const review = readReview(folder.answer(name) ?? '');
    return review ? { reviewer: lens, findings: review.findings } : [];
  });
  const findings = mergeFindings(reviews);
  const file = folder.findings(head);
  file.write({ version: 1, findings });
  const reviewers = reviews.map(({ reviewer }) => reviewer);
  run.journal.append(`findings/${head}/${reviewers}`, {
    event: 'findings',
    reviewers,
    findings,
    file: relative(run.checkout.root, file.path),
  });
  return { p1: findings.filter(({ severity }) => severity === 'P1').length, findings: findings.length };
}
