import { learnFromRefusal, ticketTemplates } from '../../domain/commit/convention.ts';
import {
  type CommitTopic,
  type SubjectChoice,
  subjectOf,
  topicOfTasks,
} from '../../domain/commit/subject.ts';
import type { Task } from '../../domain/plan/task.ts';
import { EVIDENCE_TRAILER, PROOF_TRAILER, TASK_TRAILER } from '../../domain/verification/evidence.ts';
import { PROOFS, type Proof } from '../../domain/verification/proof.ts';
import { readConvention, signOffOf } from '../../workspace/git/commits/convention.ts';
import { hasTitleId } from '../../workspace/plan/identity.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import type { RunContext } from '../context.ts';

type Wording = Pick<SubjectChoice, 'convention' | 'template'>;

/** Each run's wording of commit subjects, as corrected by the refusals of its `commit-msg` hook. */
const wordings = new WeakMap<RunContext, Wording>();

/** An id that ralph derived from the title is left out of a plain subject, since it would only repeat the title. */
function labelOf({ id, title }: Task): string {
  return hasTitleId({ id, title }) ? '' : `${/^\d/.test(id) ? 'Task ' : ''}${id}: `;
}

/** `attempt` names the attempt, and `evidence` is the hash of its manifest. */
export function trailersOf(
  taskIds: readonly string[],
  proof: Proof,
  attempt: string,
  evidence: string,
): string[] {
  return [
    ...taskIds.map((id) => `${TASK_TRAILER}: ${id}`),
    ...(proof === 'tested' ? [] : [`${PROOF_TRAILER}: ${PROOFS[proof]}`]),
    // Git joins an indented line to the trailer above it. On one line, this trailer is too long for commitlint.
    `${EVIDENCE_TRAILER}: ${attempt}\n sha256:${evidence}`,
  ];
}

/** The message of a task's commit. It is reworded, without an agent, when a hook refuses it. */
export class CommitMessage {
  private readonly refused = new Set<string>();
  /** The wordings with a ticket's id, which are tried when the hook's output suggests no other change. */
  private readonly withTicket: Wording[];

  private constructor(
    private readonly run: RunContext,
    private readonly topic: CommitTopic,
    private readonly trailers: readonly string[],
    private wording: Wording,
    private suggested: string | undefined,
  ) {
    const { commitTemplate, deliver, startBranch, branch } = run.spec;
    const templates = commitTemplate === null ? ticketTemplates((deliver && startBranch) || branch) : [];
    this.withTicket = templates.map((template) => ({ ...wording, template }));
  }

  static async of(
    run: RunContext,
    tasks: readonly Task[],
    suggested: string | undefined,
    trailers: readonly string[],
  ): Promise<CommitMessage> {
    const wording = wordings.get(run) ?? {
      convention: await readConvention(run.git),
      template: null,
    };
    wordings.set(run, wording);
    const all = [...trailers, ...(await signOffOf(run.git, wording.convention))];
    const masked = tasks.map(({ id, title, shortTitle }) => ({ id, title: mask(shortTitle ?? title) }));
    // In a pipeline, agents write tasks too.
    const topic = { ...topicOfTasks(masked, tasks.map(labelOf)), isUsers: !run.spec.options.job };
    return new CommitMessage(run, topic, all, wording, suggested);
  }

  get subject(): string {
    const { convention, template } = this.wording;
    const choice = {
      convention,
      template: this.run.spec.commitTemplate ?? template,
      suggested: this.suggested,
    };
    return subjectOf(this.topic, choice);
  }

  get text(): string {
    return `${this.subject}\n\n${this.trailers.join('\n')}\n`;
  }

  /** Chooses another subject, given what the hook printed. Returns false if none is left to try. */
  reword(output: string): boolean {
    this.refused.add(this.subject);
    this.wording = { ...this.wording, convention: learnFromRefusal(this.wording.convention, output) };
    if (this.refused.has(this.subject)) this.suggested = undefined;
    if (this.refused.has(this.subject)) this.wording = this.withTicket.shift() ?? this.wording;
    return !this.refused.has(this.subject);
  }

  /** Makes the run's later commits start from the wording that the hook has accepted. */
  remember(): void {
    wordings.set(this.run, this.wording);
  }
}
