import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { readJunit } from './formats/junit.ts';
import { TapReader } from './formats/tap.ts';
import { readTrx } from './formats/trx.ts';
import { forEachLine } from './lines.ts';
import { nameOf, type TestReport } from './report.ts';

/** Folders that hold dependencies, or a build's copies of test data, which may include sample reports. */
const NOT_REPORTS = [
  'node_modules',
  'site-packages',
  'vendor',
  '.git',
  'classes',
  'test-classes',
  'resources',
  'fixtures',
];
const REPORT_NAME = /\.(?:xml|trx|tap)$/i;

/** Lists the XML, TRX and TAP files among `paths` and in their folders, without following links. */
async function findReports(folder: string, paths: string[]): Promise<string[]> {
  const found: string[] = [];
  for (const path of paths) {
    if (REPORT_NAME.test(path)) found.push(path);
    if (!path.endsWith('/') || NOT_REPORTS.includes(basename(path))) continue;
    const entries = await readdir(join(folder, path), { withFileTypes: true }).catch(() => []);
    const inside = entries.map((entry) => `${path}${entry.name}${entry.isDirectory() ? '/' : ''}`);
    for (const file of await findReports(folder, inside)) found.push(file);
  }
  return found;
}

/** Reads the JUnit XML, TRX and TAP files that a check left in a folder. */
export async function readReportFiles(
  folder: string,
  paths: string[],
): Promise<{ xml: TestReport[]; tap: TestReport[] }> {
  const xml: TestReport[] = [];
  const tap: TestReport[] = [];
  const seen = new Set<string>();
  for (const path of (await findReports(folder, paths)).sort()) {
    if (/\.tap$/i.test(path)) {
      const reader = new TapReader();
      await forEachLine(join(folder, path), (line) => reader.read(line));
      for (const report of reader.end()) tap.push(report);
      continue;
    }
    // Two modules of a Maven or Gradle build can have classes with the same name.
    const project = /^(.*?)\/(?:target|build)\//.exec(path)?.[1] ?? '';
    const report = await (/\.trx$/i.test(path) ? readTrx : readJunit)(join(folder, path), project);
    // Some tools write a file for each class and also a file that merges them.
    const keys = report.map((entry) => `${entry.status} ${nameOf(entry)}`);
    xml.push(report.filter((_, at) => !seen.has(keys[at] ?? '')));
    for (const key of keys) seen.add(key);
  }
  return { xml, tap };
}
