import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { CheckResult } from '../../domain/verification/checks/check-result.ts';
import { readCoverage } from '../../domain/verification/test-guard/coverage.ts';
import { readIfPresent } from '../../workspace/files.ts';
import type { SlotContext } from '../context.ts';
import type { Gate, GateFinding } from './gate.ts';

const USUAL_REPORTS = [
  ...['lcov.info', 'coverage-summary.json', 'coverage-final.json', 'cobertura-coverage.xml'].map(
    (name) => `coverage/${name}`,
  ),
  'lcov.info',
  'coverage.lcov',
  'coverage.xml',
  'cobertura.xml',
  'target/site/cobertura/coverage.xml',
];

function reportsOf({ run }: SlotContext): string[] {
  const { coverage } = run.spec.gates;
  return coverage ? (coverage.report ? [coverage.report] : USUAL_REPORTS) : [];
}

/**
 * Deletes coverage reports before a check starts, so that a report from an earlier task or written by the
 * agent cannot pass as this check's.
 */
export function deleteCoverageReports(context: SlotContext): void {
  for (const report of reportsOf(context)) rmSync(join(context.slot.workDir, report), { force: true });
}

export function isCoverageReport(context: SlotContext, path: string): boolean {
  return reportsOf(context).some((report) => join(context.run.spec.project, report) === path);
}

/** Reads the report that the last check wrote. */
export function readCoverageReport(context: SlotContext): CheckResult['coverage'] {
  for (const report of reportsOf(context)) {
    const text = readIfPresent(join(context.slot.workDir, report))?.toString();
    if (text !== undefined) return { report, percent: readCoverage(text) ?? null };
  }
  return null;
}

/** Refuses work whose line coverage is below the configured minimum. */
export function coverageGate(coverage: CheckResult['coverage']): Gate {
  const refuse = (message: string, advice: string): GateFinding[] => [{ effect: 'refuse', message, advice }];
  return {
    name: 'coverage',
    async inspect(subject) {
      if (!coverage)
        return refuse(
          'the checks wrote no coverage report',
          `A check must write ${reportsOf(subject).slice(0, 4).join(' or ')}.`,
        );
      const { report, percent } = coverage;
      if (percent === null)
        return refuse(
          `${report} is not a valid coverage report, or covers no code`,
          'It must be lcov, Istanbul JSON or Cobertura.',
        );
      const minimum = subject.run.spec.gates.coverage?.least ?? 0;
      // Allow for floating-point error: 0.57 × 100 is slightly less than 57.
      const shown = Math.floor(percent * 10 + 1e-6) / 10;
      return shown >= minimum
        ? []
        : refuse(
            `the tests cover ${shown}% of lines, and ${minimum}% is required`,
            `Add tests; ${report} shows what is not run.`,
          );
    },
  };
}
