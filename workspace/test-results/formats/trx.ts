import { MAX_ENTRIES, type ReportEntry, type TestReport } from '../report.ts';
import { readXml } from './xml.ts';

function statusOf(outcome: string): ReportEntry['status'] {
  if (outcome === 'Passed') return 'passed';
  return /^(?:Failed|Error|Timeout|Aborted)$/.test(outcome) ? 'failed' : 'skipped';
}

/** Reads a TRX file, the report of `dotnet test`. */
export async function readTrx(path: string): Promise<TestReport> {
  const results: { id: string; name: string; outcome: string }[] = [];
  // The tests' classes are listed after the results.
  const classes = new Map<string, string>();
  let definedId = '';
  await readXml(path, ['TestRun'], {
    open(tag, { id = '', testId = '', testName = '', outcome = '', className = '' }) {
      if (tag === 'UnitTestResult') results.push({ id: testId, name: testName, outcome });
      else if (tag === 'UnitTest') definedId = id;
      // A comma is followed by the name and version of the class's assembly.
      else if (tag === 'TestMethod') classes.set(definedId, className.replace(/, .*/, ''));
    },
    isFull: () => results.length >= MAX_ENTRIES,
  });
  const report = results.map(({ id, name, outcome }) => {
    const owner = classes.get(id) ?? '';
    // xUnit puts the class in a test's name. NUnit and MSTest do not.
    const title = name.startsWith(`${owner}.`) ? name.slice(owner.length + 1) : name;
    return { scope: [owner], titles: [title], status: statusOf(outcome) };
  });
  // The parser's strings are slices that would keep whole chunks of the file in memory.
  return structuredClone(report);
}
