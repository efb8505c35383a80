import { isScriptName, MAX_ENTRIES, type ReportEntry, type TestReport } from '../report.ts';
import { readXml } from './xml.ts';

const MAX_DEPTH = 20;

/** Reads a JUnit XML file, or returns no entries if the file is anything else. */
export async function readJunit(path: string, project: string): Promise<TestReport> {
  const report: TestReport = [];
  const suites: string[] = [];
  let isFile = false;
  let test: ReportEntry | undefined;

  await readXml(path, ['testsuites', 'testsuite'], {
    open(tag, { name = '', classname = '', file = '', message, status }) {
      if (tag === 'testsuite') suites.push(name);
      else if (tag === 'testcase') {
        // node:test gives every test the class "test".
        const owners = classname && classname !== 'test' ? [classname] : suites.slice(-MAX_DEPTH);
        isFile = isScriptName(name) && (classname === 'test' || classname === name);
        const didNotRun = status === 'notrun' || status === 'disabled';
        test = {
          scope: [project, file, ...owners],
          titles: [name],
          status: didNotRun ? 'skipped' : 'passed',
        };
      } else if (test && tag === 'skipped') test.status = 'skipped';
      else if (test?.status === 'passed' && (tag === 'failure' || tag === 'error'))
        test.status = message === 'collection failure' ? 'error' : 'failed';
    },
    close(tag) {
      if (tag === 'testsuite') suites.pop();
      if (tag !== 'testcase' || !test) return;
      if (!isFile) report.push(test);
      else if (test.status === 'failed') report.push({ scope: [], titles: test.titles, status: 'error' });
      test = undefined;
    },
    isFull: () => report.length >= MAX_ENTRIES,
  });
  // The parser's strings are slices that would keep whole chunks of the file in memory.
  return structuredClone(report);
}
