import { withEditorActions } from '../advice.ts';
import { notify, saveFiles } from '../dialogs.ts';
import { titleOf } from './catalog.ts';
import type { Documents } from './documents.ts';
import type { CommandRunner } from './runner.ts';

/** Shows the latest pipeline, and approves what it waits for. */
export class PipelineCommands {
  private shown: string | undefined;

  constructor(
    private readonly runner: CommandRunner,
    private readonly documents: Documents,
  ) {}

  async open(): Promise<void> {
    const text = await this.read();
    if (text) await this.show(text);
  }

  /** A plan is approved only once the user has been shown it as it is now, because its checks are shell commands. */
  async approve(): Promise<void> {
    // The second click of a double click must not count as having read the plan.
    const { shown } = this;
    if (!(await saveFiles())) return;
    const { status, gate } = this.runner.connection.overview;
    // The overview has no gate while the draft is invalid, and the save may just have corrected it.
    if (gate || (status?.ending?.reason === 'approval' && status.pipeline?.phase !== 'approve-push')) {
      const text = await this.read();
      if (!text) return;
      if (text !== shown) {
        await this.show(text);
        const buttons = (['approve', 'reject', 'openPlan'] as const).map((command) => ({ command }));
        return notify('This is the plan as it is now. Read it, then approve it to run it.', buttons);
      }
    }
    const output = await this.runner.run(titleOf('approve'), ['approve']);
    if (output) this.runner.report(output.stdout);
  }

  /** At the gate this includes the plan, and ralph then refuses to approve any other version. */
  private async read(): Promise<string | undefined> {
    return (await this.runner.run(titleOf('openPipeline'), ['pipeline', 'show']))?.stdout;
  }

  private async show(text: string): Promise<void> {
    this.shown = text;
    // Only the last line is reworded, so that the plan is shown exactly.
    await this.documents.show('Latest Pipeline Run', text.replace(/\nNext: .*\n$/, withEditorActions));
  }
}
