import * as z from 'zod';
import { UserError } from '../../../domain/errors.ts';
import { listed, oneLine, withFullStop } from '../../../domain/text.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import type { Say } from '../run/runtime.ts';

/** The checkout and plan that the dashboard or the MCP server works on. */
export interface ActionContext {
  checkout: Checkout;
  cwd: string;
  /** The plan to show instead of the last run's plan. */
  plan?: string;
  /** The user's own folder, if `checkout` is the local copy of a team's run. */
  origin?: string;
  say: Say;
}

export interface NamedAction<Result = string> {
  description: string;
  schema: z.ZodObject;
  /** Validates the input, performs the action, and returns what happened. */
  run(context: ActionContext, input: unknown): Promise<Result>;
}

/** An unknown argument is refused, because dropping a limit or a misspelt hint would change what is done. */
function strictInput<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  const takes = known.length > 0 ? `The arguments are ${known.join(', ')}` : 'It takes no arguments';
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `There is no argument ${oneLine(listed(issue.keys))}, so nothing was done. ${takes}.`
        : undefined,
  });
}

const describeIssue = ({ path, message }: z.core.$ZodIssue): string =>
  withFullStop(path.length > 0 ? `The value of ${path.join('.')} was refused. ${message}` : message);

export function action<Shape extends z.ZodRawShape, Result = string>(
  description: string,
  shape: Shape,
  run: (context: ActionContext, input: z.infer<z.ZodObject<Shape, z.core.$strict>>) => Promise<Result>,
): NamedAction<Result> {
  const schema = strictInput(shape);
  return {
    description,
    schema,
    async run(context, input) {
      const parsed = schema.safeParse(input);
      if (!parsed.success)
        throw new UserError(
          parsed.error.issues.map(describeIssue).join(' '),
          'Correct the input, and try again.',
        );
      return run(context, parsed.data);
    },
  };
}

export const words = z.string().trim().min(1).max(20_000);
export const taskId = words.describe("The task's id or title");
