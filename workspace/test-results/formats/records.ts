import { readdir } from 'node:fs/promises';
import { isAbsolute, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { forEachLine } from '../lines.ts';
import { MAX_ENTRIES, type TestReport } from '../report.ts';

/** One line that a file in reporters/ wrote. */
const recordSchema = z.object({
  file: z.string().nullish(),
  titles: z.array(z.coerce.string()),
  status: z.enum(['passed', 'failed', 'skipped', 'error']),
});

function parseRecord(line: string): z.infer<typeof recordSchema> | null {
  try {
    const record = recordSchema.parse(JSON.parse(line));
    return record.file?.startsWith('file:') ? { ...record, file: fileURLToPath(record.file) } : record;
  } catch {
    return null;
  }
}

/** Reads what ralph's own reporters recorded. `roots` are the paths that lead to the checkout. */
export async function readRecords(reportsDir: string, roots: string[]): Promise<TestReport> {
  const folder = join(reportsDir, 'results');
  const report: TestReport = [];
  for (const name of await readdir(folder).catch(() => []))
    await forEachLine(join(folder, name), (line) => {
      const record = report.length < MAX_ENTRIES && parseRecord(line);
      if (!record) return;
      const { file, titles, status } = record;
      const path =
        file && isAbsolute(file)
          ? roots.map((root) => relative(root, file)).find((inside) => !inside.startsWith('../'))
          : (file ?? '');
      // A test file outside the checkout is a temporary file that another test ran.
      if (path !== undefined) report.push({ scope: [path], titles, status });
    });
  return report;
}
