import { type ApprovalScope, approvalScope } from '../../../domain/agent/conversation/command-policy.ts';
import type { Question } from '../../../domain/agent/conversation/entries.ts';

export { type ApprovalScope, isAlways } from '../../../domain/agent/conversation/command-policy.ts';

/** What "always" would allow in answer to a question, or undefined if it is not on offer. */
export const scopeOf = ({
  text,
  confirms,
  writesGit = false,
}: Pick<Question, 'text' | 'confirms' | 'writesGit'>): ApprovalScope | undefined =>
  confirms ? approvalScope(text, writesGit) : undefined;

/**
 * The commands to which the user has answered "always". They are never stored, so they end with the process and a
 * resumed session does not inherit them. A blocked command is refused before any question is asked.
 */
export class Approvals {
  private readonly kinds = new Set<string>();
  private readonly exact = new Set<string>();

  add(question: Question): void {
    const scope = scopeOf(question);
    if (scope && 'exact' in scope) this.exact.add(scope.exact);
    else for (const kind of scope?.kinds ?? []) this.kinds.add(kind);
  }

  covers(question: Question): boolean {
    const scope = scopeOf(question);
    if (!scope) return false;
    return 'exact' in scope ? this.exact.has(scope.exact) : scope.kinds.every((kind) => this.kinds.has(kind));
  }
}
