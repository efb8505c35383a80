import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import * as z from 'zod';
import { readText } from '../../files.ts';
import { namesIn } from '../../paths.ts';

const REPORTING_COMMAND =
  /\b(?:jest|vitest)\b.*--coverage(?![=.]\S*false)|lcov|cobertura|--cov-report[= ]xml/;
const REPORTING_SETTING =
  /collectCoverage\W+true|coverage:\s*\{[^}]*enabled:\s*true|--cov-report[= ](?:xml|lcov)/;
const SETTINGS_FILE =
  /^(?:(?:jest|vitest|vite)\.config\.\w+|package\.json|pyproject\.toml|pytest\.ini|setup\.cfg)$/;
const manifestSchema = z.object({ scripts: z.record(z.string(), z.string()) }).catch({ scripts: {} });

/** Whether a check seems to write a coverage report, judging by its command and the test runner's settings. */
export function writesCoverageReport(dir: string, check: string): boolean {
  const read = (name: string): string => readText(join(dir, name)) ?? '';
  const { scripts } = manifestSchema.parse(parse(read('package.json')));
  const commands = [check, ...check.split(/\s+/).map((word) => scripts[word] ?? '')];
  return (
    commands.some((command) => REPORTING_COMMAND.test(command)) ||
    namesIn(dir).some((name) => SETTINGS_FILE.test(name) && REPORTING_SETTING.test(read(name)))
  );
}
