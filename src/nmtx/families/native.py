"""Models that nmtx trains from nothing."""

from nmtx.families.family import Family
from nmtx.protect.placeholders import Placeholders
from nmtx.text.languages import is_cjk
from nmtx.text.normalize import Language, Normalizer
from nmtx.text.vocabularies import Vocabularies


class Native(Family):
    name = "nmtx"
    vocabularies = Vocabularies
    normalizer = Normalizer
    protection = Placeholders
    fixed_activation_scales = True
    uses_augmentation = True
    # They learn from little text.
    copies_names = reads_framing = may_repeat_words = False
    may_invent_digits = True

    def describe_preprocessing(self, source: Language) -> str:
        changes = ["full-width characters to ASCII (？ to ?)", "stray spaces"]
        changes += ["spaces between characters"] * is_cjk(source.language)
        changes += ["Traditional to Simplified Chinese"] * source.simplify
        return f"normalising the source, which the model expects: {', '.join(changes)}"
