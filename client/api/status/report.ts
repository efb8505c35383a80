import MarkdownIt from 'markdown-it';
import { UserError } from '../../../domain/errors.ts';
import type { StampedEvent } from '../../../domain/reporting/events.ts';
import { summaryMarkdown, withCommands } from '../../../domain/reporting/summary.ts';
import { escapeMarkdown, formatDuration, oneLine } from '../../../domain/text.ts';
import { describeFinding } from '../../../domain/verification/review.ts';
import { maskStrings } from '../../../workspace/secrets/mask.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { JournalReader } from '../../../workspace/store/run-files/journal.ts';
import { readDashboardAsset } from '../installation.ts';
import { layoutOf, statusOfRun } from './past-runs.ts';

const text = (value: string): string => escapeMarkdown(oneLine(value, 1200));

function sectionsOf(events: readonly StampedEvent[]): string[] {
  const listOf = (heading: string, items: readonly string[]): string[] =>
    items.length > 0 ? [`## ${heading}\n\n${[...new Set(items)].map((item) => `- ${item}`).join('\n')}`] : [];
  const [first, last] = [events[0], events.at(-1)].map((event) => Date.parse(event?.timestamp ?? ''));
  const findings = events.findLast((event) => event.event === 'findings')?.findings ?? [];
  return [
    ...(first && last
      ? [
          `The run started at ${new Date(first).toLocaleString()}, and has taken ${formatDuration(last - first)}.`,
        ]
      : []),
    ...listOf(
      'Pull requests',
      events.flatMap((event) =>
        event.event === 'pull_request' && /^https?:[^\s<>]+$/.test(event.url) ? `<${event.url}>` : [],
      ),
    ),
    ...listOf(
      'Review findings',
      findings.map((finding) => text(describeFinding(finding))),
    ),
    ...listOf(
      'Commits',
      events.flatMap((event) =>
        event.event === 'commit' ? `\`${oneLine(event.hash).slice(0, 7)}\` ${text(event.message)}` : [],
      ),
    ),
    ...listOf(
      'Warnings',
      events.flatMap((event) =>
        event.event === 'warning'
          ? withCommands(event.message, 1200)
          : event.event === 'waiting'
            ? `Waited: ${text(event.reason)}`
            : [],
      ),
    ),
  ];
}

/** Renders the summary of a run as a self-contained Markdown or HTML document. */
export async function renderReport(
  checkout: Checkout,
  cwd: string,
  runId: string | undefined,
  format: 'md' | 'html',
): Promise<{ contents: string; folder: string }> {
  const status = await statusOfRun(checkout, cwd, runId);
  if (status.runId === null)
    throw new UserError('There has been no run in this checkout.', 'Start one with `ralph run --all`.');
  const { journal, run: folder } = layoutOf(checkout, cwd, status.runId);
  const markdown = summaryMarkdown(
    maskStrings(status),
    sectionsOf(maskStrings([...new JournalReader(journal).read(Number.POSITIVE_INFINITY)])),
  );
  if (format === 'md') return { contents: markdown, folder };
  const contents = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>ralph: the run's report</title>
<style>${readDashboardAsset('app.css')}</style>
<main class="report">
${new MarkdownIt().render(markdown)}</main>
`;
  return { contents, folder };
}
