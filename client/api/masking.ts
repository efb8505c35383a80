export { mask, maskBytes } from '../../workspace/secrets/mask.ts';
