import * as z from 'zod';
import {
  includesSetting,
  type SensitiveSetting,
  sensitiveSettingSchema,
} from '../../../domain/config/trust.ts';
import { JsonFile } from '../../files.ts';
import type { Checkout } from '../../store/checkout.ts';
import { rememberLocation } from '../../store/location.ts';
import { usedBeforeConsent } from './earlier-use.ts';

const consentSchema = z.object({
  version: z.literal(1),
  accepted: z.array(sensitiveSettingSchema),
  /** Whether the settings that release 0.1 used in this checkout count as accepted too. */
  includesEarlierUse: z.boolean(),
});
type StoredConsent = z.infer<typeof consentSchema>;

/** The repository's settings that the user has accepted in one checkout. Stored in RALPH_HOME. */
export class Consent {
  private readonly file: JsonFile<StoredConsent>;

  constructor(private readonly checkout: Checkout) {
    this.file = new JsonFile(checkout.home.path('trust', `${checkout.main.id}.json`), consentSchema);
  }

  /** The given settings that the user has not accepted. */
  missing(settings: readonly SensitiveSetting[]): SensitiveSetting[] {
    const { accepted, includesEarlierUse } = this.read();
    const others = settings.filter((setting) => !includesSetting(accepted, setting));
    const used = includesEarlierUse && others.length > 0 ? usedBeforeConsent(this.checkout, others) : [];
    return others.filter((setting) => !used.includes(setting));
  }

  add(settings: readonly SensitiveSetting[]): void {
    const stored = this.read();
    const added = settings.filter((setting) => !includesSetting(stored.accepted, setting));
    if (added.length > 0) this.write({ ...stored, accepted: [...stored.accepted, ...added] });
  }

  /** Accepts these settings and no others. */
  replace(settings: readonly SensitiveSetting[]): void {
    this.write({ version: 1, accepted: [...settings], includesEarlierUse: false });
  }

  private read(): StoredConsent {
    return this.file.read() ?? { version: 1, accepted: [], includesEarlierUse: true };
  }

  private write(consent: StoredConsent): void {
    this.checkout.home.create();
    // The consent follows the checkout when the user moves it.
    rememberLocation(this.checkout);
    this.file.write(consent);
  }
}
