import { StringDecoder } from 'node:string_decoder';
import { SaxesParser } from 'saxes';
import { readChunks } from './lines.ts';
import { isScriptName, MAX_ENTRIES, type ReportEntry, type TestReport } from './report.ts';

const MAX_DEPTH = 20;

/** Reports often hold output with characters that XML forbids, so this parser continues after an error. */
class LenientParser extends SaxesParser {
  override fail(): this {
    return this;
  }
}

/** Reads a JUnit XML file, or returns no entries if the file is anything else. */
export async function readJunit(path: string, project: string): Promise<TestReport> {
  const report: TestReport = [];
  const suites: string[] = [];
  let root: string | undefined;
  let isFile = false;
  let test: ReportEntry | undefined;

  const parser = new LenientParser();
  parser.on('opentag', ({ name: tag, attributes }) => {
    const { name = '', classname = '', file = '', message, status } = attributes as Record<string, string>;
    root ??= tag;
    if (tag === 'testsuite') suites.push(name);
    else if (tag === 'testcase') {
      // node:test gives every test the class "test".
      const owners = classname && classname !== 'test' ? [classname] : suites.slice(-MAX_DEPTH);
      isFile = isScriptName(name) && (classname === 'test' || classname === name);
      const didNotRun = status === 'notrun' || status === 'disabled';
      test = { scope: [project, file, ...owners], titles: [name], status: didNotRun ? 'skipped' : 'passed' };
    } else if (test && tag === 'skipped') test.status = 'skipped';
    else if (test?.status === 'passed' && (tag === 'failure' || tag === 'error'))
      test.status = message === 'collection failure' ? 'error' : 'failed';
  });
  parser.on('closetag', ({ name: tag }) => {
    if (tag === 'testsuite') suites.pop();
    if (tag !== 'testcase' || !test) return;
    if (!isFile) report.push(test);
    else if (test.status === 'failed') report.push({ scope: [], titles: test.titles, status: 'error' });
    test = undefined;
  });

  const decoder = new StringDecoder();
  try {
    for await (const chunk of readChunks(path)) {
      parser.write(decoder.write(chunk));
      if (root !== 'testsuites' && root !== 'testsuite') return [];
      if (report.length >= MAX_ENTRIES) break;
    }
  } catch {
    // The tests before the damage still count.
  }
  // The parser's strings are slices that would keep whole chunks of the file in memory.
  return structuredClone(report);
}
