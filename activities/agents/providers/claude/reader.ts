import type {
  AgentEvent,
  AgentOutcome,
  BackgroundTask,
  ToolKind,
} from '../../../../domain/agent/provider.ts';
import { OUTPUT_CUT, STOPPED_MID_TOOL, turnLimitHit } from '../../../../domain/agent/unfinished.ts';
import { closingJson } from '../../../../domain/attempt/builder-report.ts';
import {
  addTokens,
  addUsage,
  NO_TOKENS,
  NO_USAGE,
  type Tokens,
} from '../../../../domain/run/spending/usage.ts';
import { outcomeOfApiError, outcomeOfStatus } from '../api-errors.ts';
import { type OutputReader, parseJsonLine } from '../provider.ts';
import { type ClaudeLine, claudeLineSchema } from './stream.ts';

const TOOLS = new Map<string, ToolKind>([
  ...['Read', 'Grep', 'Glob'].map((name) => [name, 'read'] as const),
  ...['Write', 'Edit', 'MultiEdit', 'NotebookEdit'].map((name) => [name, 'write'] as const),
  ['Bash', 'bash'],
]);

/** The HTTP status that has the same meaning as each kind of error that Claude Code reports. */
const ERROR_STATUSES = new Map([
  ['authentication_failed', 401],
  ['cloud_credential_error', 401],
  ['oauth_org_not_allowed', 403],
  ['account_on_hold', 403],
  ['verification_required', 403],
  ['billing_error', 402],
  ['model_not_found', 404],
  ['rate_limit', 429],
  ['overloaded', 529],
  ['server_error', 500],
]);

/** The tool that `--json-schema` adds. */
const ANSWER_TOOL = 'StructuredOutput';

export const claudeReader = (): OutputReader => new ClaudeReader();

/**
 * A session may have several results: when a background task ends, the CLI prompts the main agent again. The
 * last result is the answer.
 */
class ClaudeReader implements OutputReader {
  private usage = NO_USAGE;
  private usageAtResult = NO_USAGE;
  /** A result has given the session's totals, and `usage` builds on them. */
  private hasTotals = false;
  /** The tokens of each model's messages. They price a session that is stopped before it reports its cost. */
  private readonly models = new Map<string, Tokens>();
  private readonly countedMessages = new Set<string>();
  private errorKind = '';
  private resetsAt: number | null = null;
  private readonly tasks = new Map<string, BackgroundTask & { inBackground: boolean }>();
  /** Tasks that were stopped since the main agent's last message. The CLI stops all tasks when it gives up on them. */
  private stoppedTasks: BackgroundTask[] = [];
  /** The last result, unless the main agent has continued since. */
  private result: ClaudeLine<'result'> | null = null;
  private awaitsToolResult = false;
  private hasAnswerTool = false;
  /** The main agent's last text that ends with a JSON object, unless it has called a tool since. */
  private jsonText = '';

  line(raw: string): AgentEvent[] {
    const line = parseJsonLine(claudeLineSchema, raw);
    switch (line?.type) {
      case 'rate_limit_event': {
        const info = line.rate_limit_info;
        this.resetsAt = info.status === 'rejected' && info.resetsAt !== null ? info.resetsAt * 1000 : null;
        return [];
      }
      case 'system':
        return this.readSystem(line);
      case 'assistant':
        return this.readMessage(line);
      case 'user':
        if (!line.parent_tool_use_id) this.awaitsToolResult = false;
        return [];
      case 'result':
        return this.readResult(line);
      default:
        return [];
    }
  }

  /** The CLI may exit without another result after its background tasks have ended. */
  exit(exitCode: number): AgentEvent[] {
    return exitCode === 0 && this.result ? [this.answerOf(this.result)] : [];
  }

  private readSystem(line: ClaudeLine<'system'>): AgentEvent[] {
    const task = this.tasks.get(line.task_id);
    if (line.subtype === 'init') {
      this.hasAnswerTool = line.tools.includes(ANSWER_TOOL);
      return this.result ? [{ type: 'resumed' }] : [];
    }
    if (line.subtype === 'task_started')
      this.tasks.set(line.task_id, {
        kind: line.task_type === 'local_bash' ? 'command' : 'agent',
        description: line.description,
        inBackground: line.is_backgrounded,
      });
    if (line.subtype === 'task_updated' && task) task.inBackground ||= line.patch.is_backgrounded;
    if (line.subtype !== 'task_notification' || !task) return [];
    this.tasks.delete(line.task_id);
    if (!task.inBackground) return [];
    if (line.status !== 'stopped') return this.result ? [{ type: 'resumed' }] : [];
    this.stoppedTasks.push(task);
    return [];
  }

  private readMessage({ error, message, parent_tool_use_id }: ClaudeLine<'assistant'>): AgentEvent[] {
    // Each block of a message repeats the message's usage.
    if (!this.countedMessages.has(message.id)) {
      this.usage = addUsage(this.usage, { ...message.usage, costUsd: null });
      this.models.set(message.model, addTokens(this.models.get(message.model) ?? NO_TOKENS, message.usage));
    }
    this.countedMessages.add(message.id);
    const blocks = message.content.flatMap(({ type, text, name, input }): AgentEvent[] => {
      if (type === 'tool_use')
        return [{ type: 'tool', tool: TOOLS.get(name) ?? 'other', name, target: input }];
      return type === 'text' ? [{ type: 'text', text }] : [];
    });
    if (!parent_tool_use_id) {
      this.errorKind = error;
      this.result = null;
      this.stoppedTasks = [];
      for (const block of blocks) {
        this.awaitsToolResult = block.type === 'tool';
        if (block.type !== 'text') this.jsonText = '';
        else if (this.hasAnswerTool && closingJson(block.text)) this.jsonText = block.text;
      }
    }
    const models = [...this.models].map(([model, tokens]) => ({ ...tokens, model: model || null }));
    return [...blocks, { type: 'usage', usage: this.usage, models, wholeSession: this.hasTotals }];
  }

  private readResult(line: ClaudeLine<'result'>): AgentEvent[] {
    this.result = line;
    const { inputTokens, outputTokens } =
      line.modelUsage ?? addUsage(this.usageAtResult, { ...line.usage, costUsd: null });
    this.usageAtResult = { inputTokens, outputTokens, costUsd: line.total_cost_usd };
    this.usage = this.usageAtResult;
    this.hasTotals = true;
    const denials = line.permission_denials.map(
      ({ tool_name, tool_input }): AgentEvent => ({ type: 'denied', action: `${tool_name} ${tool_input}` }),
    );
    return [...denials, { type: 'usage', usage: this.usage, wholeSession: true }, this.answerOf(line)];
  }

  private answerOf(line: ClaudeLine<'result'>): AgentEvent {
    const running = [...this.tasks.values()].filter(({ inBackground }) => inBackground);
    // If the model answers in plain text, the CLI reminds it of the answer tool, and the result is the reply to
    // that reminder.
    const answer = line.structured_output
      ? JSON.stringify(line.structured_output)
      : this.jsonText || line.result;
    const outcome = line.is_error ? this.errorOf(line) : this.outcomeOf(line);
    // After an error the agent does not continue, so there is nothing to wait for.
    const openTasks = line.is_error ? [] : [...running, ...this.stoppedTasks];
    return { type: 'outcome', outcome, answer, openTasks };
  }

  private outcomeOf({ stop_reason, structured_output, result }: ClaudeLine<'result'>): AgentOutcome {
    // A structured answer is itself a tool call.
    if (structured_output) return { kind: 'finished' };
    if (stop_reason === 'tool_use' || (this.awaitsToolResult && !result)) return STOPPED_MID_TOOL;
    return stop_reason === 'max_tokens' ? OUTPUT_CUT : { kind: 'finished' };
  }

  /** API failures have the subtype "success", so only `is_error` identifies them. */
  private errorOf(line: ClaudeLine<'result'>): AgentOutcome {
    const message = line.result || line.errors.join('; ') || line.terminal_reason;
    if (line.subtype === 'error_max_budget_usd') return { kind: 'over_budget' };
    if (line.subtype === 'error_max_turns')
      return turnLimitHit(Number(/\((\d+)\)/.exec(message)?.[1]) || null);
    if (this.errorKind === 'max_output_tokens') return OUTPUT_CUT;
    const reason = `claude: ${message}`;
    const unreachable = line.terminal_reason === 'api_error' && this.errorKind !== 'invalid_request';
    const status = ERROR_STATUSES.get(this.errorKind) ?? line.api_error_status ?? (unreachable ? 503 : null);
    // A subscription works again when its limit resets, even if the message is about spending.
    if (status === 429 && this.resetsAt !== null) return outcomeOfStatus(status, reason, this.resetsAt);
    return outcomeOfApiError(status, reason, { retryAt: this.resetsAt });
  }
}
