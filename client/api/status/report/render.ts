import MarkdownIt from 'markdown-it';
import { UserError } from '../../../../domain/errors.ts';
import { reportMarkdown } from '../../../../domain/reporting/documents/report.ts';
import { maskStrings } from '../../../../workspace/secrets/mask.ts';
import type { Checkout } from '../../../../workspace/store/checkout.ts';
import { readDashboardAsset } from '../../installation.ts';
import { layoutOf, statusOfRun } from '../runs/past-runs.ts';
import { gatherReportFacts } from './facts.ts';

/** Adds what the style sheet needs. All other markup in the text has been escaped by then. */
function htmlOf(markdown: string): string {
  return new MarkdownIt()
    .render(markdown)
    .replace('<h2>Needs you', '<h2 class="needs-you">Needs you')
    .replaceAll('<table>', '<div class="scrolls"><table>')
    .replaceAll('</table>', '</table></div>');
}

/** Renders the report of a run as a self-contained Markdown or HTML document. */
export async function renderReport(
  checkout: Checkout,
  cwd: string,
  runId: string | undefined,
  format: 'md' | 'html',
): Promise<{ contents: string; folder: string }> {
  const status = await statusOfRun(checkout, cwd, runId);
  if (status.runId === null)
    throw new UserError('There has been no run in this checkout.', 'Start one with `ralph run --all`.');
  const layout = layoutOf(checkout, cwd, status.runId);
  const folder = layout.run;
  // Masking comes first, because escaping a token's underscores for Markdown would hide it from the scanner.
  const markdown = reportMarkdown(maskStrings(await gatherReportFacts(checkout, layout, status)));
  if (format === 'md') return { contents: markdown, folder };
  const contents = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>ralph: the run's report</title>
<style>${readDashboardAsset('app.css')}</style>
<main class="report">
${htmlOf(markdown)}</main>
`;
  return { contents, folder };
}
