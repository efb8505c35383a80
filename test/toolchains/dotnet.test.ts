import { expect, test } from 'vitest';
import { calc, DOTNET_PROJECT } from './projects/dotnet.ts';
import { isMissing, openProject } from './support.ts';

const env = {
  // Optimising code wastes time in a short-lived process.
  DOTNET_TC_CallCounting: '0',
  DOTNET_CLI_TELEMETRY_OPTOUT: '1',
  DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: '1',
};

test.skipIf(isMissing('command -v dotnet'))(
  '.NET: a solution in src/, for a user who has never run dotnet',
  async () => {
    const project = await openProject(DOTNET_PROJECT, { env });
    expect(project.checks).toEqual(['dotnet build src/App.slnx', 'dotnet test src/App.slnx']);
    expect(await project.test(calc('a - b'))).toMatchObject({
      exitCode: 1,
      tests: ['failed: CalcTests > Adds', 'passed: CalcTests > AddsZero', 'skipped: CalcTests > Later'],
    });
  },
);
