// Reads the files that are installed with ralph.
import { readdirSync, readFileSync } from 'node:fs';
import { packageFile } from '../../workspace/files.ts';

const read = (path: string): string => readFileSync(packageFile(path), 'utf8');

export const readPackageInfo = (): { version: string; description: string } =>
  JSON.parse(read('package.json'));

/** The names of the manual's pages, in alphabetical order. */
export const manualTopics = (): string[] =>
  readdirSync(packageFile('docs'))
    .flatMap((file) => /^(.+)\.md$/.exec(file)?.[1] ?? [])
    .sort();

export const readManualPage = (topic: string): string => read(`docs/${topic}.md`);

export const readDashboardAsset = (file: string): string => read(`dist/dashboard/${file}`);
