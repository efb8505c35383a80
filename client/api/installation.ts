// Reads the files that are installed with ralph.
import { readFileSync } from 'node:fs';
import { packageFile } from '../../workspace/files.ts';

const read = (path: string): string => readFileSync(packageFile(path), 'utf8');

export const readPackageInfo = (): { version: string; description: string } =>
  JSON.parse(read('package.json'));

export const readManualPage = (topic: string): string => read(`docs/${topic}.md`);

export const readDashboardAsset = (file: string): string => read(`dist/dashboard/${file}`);
