import { type Command, InvalidArgumentError, Option } from 'commander';
import { MOST_AGENTS } from '../../api/format/index.ts';

export function positive(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number, 1 or more.');
}

export function dollars(text: string): number {
  const amount = /^\$?\d*\.?\d+$/.test(text) ? Number(text.replace('$', '')) : 0;
  if (amount > 0) return amount;
  throw new InvalidArgumentError('It must be an amount above zero, such as 20 or 2.50.');
}

function tokens(text: string): number {
  const [, amount = '', unit = ''] =
    /^(\d+(?:\.\d+)?(?=[km])|\d+|\d{1,3}(?:[,_]\d{3})+)([km]?)$/.exec(text.toLowerCase()) ?? [];
  const count = Math.round(
    Number(amount.replace(/[,_]/g, '')) * (unit === 'm' ? 1e6 : unit === 'k' ? 1e3 : 1),
  );
  if (count > 0 && Number.isSafeInteger(count)) return count;
  throw new InvalidArgumentError('It must be a number of tokens, such as 500000, 500k or 2M.');
}

function duration(text: string): string {
  if (/^\d+(?:\.\d+)? ?(?:ms|s|m|h|d)$/.test(text) && Number.parseFloat(text) > 0) return text;
  throw new InvalidArgumentError('It must be a duration with a unit, such as 90m or 8h.');
}

export function addBudgetOptions(command: Command): void {
  command
    .option('--max-cost <dollars>', 'the maximum total cost of the run', dollars)
    .option('--max-tokens <count>', 'the maximum total number of tokens, such as 2M', tokens)
    .option('--max-time <duration>', 'the maximum total time, such as 8h', duration);
}

export function addParallelOption(command: Command): void {
  command.option('--parallel <n>', 'how many agents work at once', (text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= MOST_AGENTS) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from 1 to ${MOST_AGENTS}.`);
  });
}

export const deepseekOption = (): Option =>
  new Option('--deepseek', 'the same as --provider deepseek').implies({ provider: 'deepseek' });

/** Sets `noReview`. Commander would treat it as the opposite of `ralph run --review`, which reviews the branch. */
export function noReviewOption(): Option {
  const option = new Option(
    '--no-review',
    'turn off the reviewer of tasks; a task that its own check does not prove lands as unproved',
  ).conflicts('reviewEach');
  option.negate = false;
  return option;
}
