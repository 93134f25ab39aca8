"""Putting the dictionary's words into sentences.

A model that has met a word only alone seldom uses it in a sentence. So where a pair holds a dictionary
entry on both sides, that entry is swapped for another of the same word class.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

Pair = tuple[str, str]

# The dictionary has no word classes, so they are read from the English word that comes before.
_CUES = {
    "noun": "the a an my your his her our their its of",
    "verb": "to will can must should would could don't didn't can't won't please let's",
    "adjective": "very so too quite more is was are seems",
}
_CLASS_AFTER = {cue: word_class for word_class, cues in _CUES.items() for cue in cues.split()}
_ADJECTIVE = re.compile(r"[a-z-]+(?:ous|ful|less|ive|[ai]ble|ic|ical|ish|ed)")
_VERB = re.compile(r"[a-z]+(?:ize|ify|[a-z]{3}ate)")
_PLAIN_GLOSS = re.compile(r"[A-Za-z-]+(?: [A-Za-z-]+){0,2}")
_PHRASE_ENDS = re.compile(r"$|[.,?!;:]| (?:is|was|has|will|of|in|on|at|to|for|and|with|that|from|by|as|or)\b")
_LONGEST_WORD = 5  # Characters.


class Swapper:
    def __init__(self, dictionary: Sequence[Pair], english: Sequence[str]) -> None:
        """`dictionary` has its commonest words first."""
        self._seen_as: dict[str, Counter[str]] = defaultdict(Counter)
        for sentence in english:
            for before, word in pairwise(re.findall(r"[\w'-]+", sentence)):
                if word_class := _CLASS_AFTER.get(before.lower()):
                    self._seen_as[word][word_class] += 1
        self._glosses: dict[str, list[str]] = defaultdict(list)
        self._entries: dict[str, list[Pair]] = defaultdict(list)
        chances: dict[str, list[float]] = defaultdict(list)
        for rank, (word, gloss) in enumerate(dictionary):
            if len(word) > 1 and _PLAIN_GLOSS.fullmatch(gloss):
                first_sense = not self._glosses[word]
                self._glosses[word].append(gloss)
                if word_class := self._classify(gloss):
                    self._entries[word_class].append((word, gloss))
                    chances[word_class].append((1 if first_sense else 0.3) / (rank + 8000))
        self._cumulative = {word_class: list(accumulate(each)) for word_class, each in chances.items()}

    def pairs(self, sentences: Sequence[Pair], dice: random.Random) -> Iterator[Pair]:
        """New pairs, without end."""
        frames = [(pair, slots) for pair in sentences if (slots := self._slots(*pair))]
        while True:
            (source, target), slots = dice.choice(frames)
            for word, gloss, word_class in dice.sample(slots, min(len(slots), dice.choice([1, 2, 4]))):
                new_word, new_gloss = dice.choices(self._entries[word_class], cum_weights=self._cumulative[word_class])[
                    0
                ]
                article = "n " if new_gloss[0] in "aeiouAEIO" else " "
                source = source.replace(word, new_word, 1)
                target = re.sub(rf"(?<=\b[Aa])n? (?={gloss}\b)", article, target, count=1)
                target = re.sub(rf"\b{gloss}\b", new_gloss, target, count=1)
            yield source, target

    def _classify(self, gloss: str) -> str | None:
        words = gloss.split()
        if all(word[0].isupper() for word in words):
            return "name"
        first = self._class_of(words[0])
        if first == "verb" or len(words) == 1:
            return first
        linked = {"and", "or", "the", "a", "in", "on", "at", "to", "be", "not", "as", "by", "for", "with"} & set(words)
        return "noun" if self._class_of(words[-1]) == "noun" and not linked else None

    def _class_of(self, word: str) -> str | None:
        if word.endswith("ly"):
            return None
        if _ADJECTIVE.fullmatch(word) and not self._seen_as[word]["verb"]:
            return "adjective"
        if seen := self._seen_as[word].most_common(1):
            return seen[0][0]
        return "verb" if _VERB.fullmatch(word) else "noun"

    def _slots(self, source: str, target: str) -> list[tuple[str, str, str]]:
        slots, start = [], 0
        while start < len(source):
            ends = range(min(start + _LONGEST_WORD, len(source)), start + 1, -1)
            word = next((source[start:end] for end in ends if source[start:end] in self._glosses), source[start])
            start += len(word)
            for gloss in self._glosses.get(word, []) if source.count(word) == 1 else []:
                found = target.count(gloss) == 1 and re.search(rf"([\w']+) {gloss}(?![\w'-])", target)
                if found and (word_class := self._classify(gloss)) and _fills(word_class, found):
                    slots.append((word, gloss, word_class))
                    break
        return slots


def _fills(word_class: str, found: re.Match[str]) -> bool:
    """Whether the gloss plays its usual part in this sentence."""
    cue, ends = _CLASS_AFTER.get(found[1].lower()), _PHRASE_ENDS.match(found.string, found.end())
    if word_class == "verb":
        return cue == "verb"
    return bool(ends) and (cue == word_class or word_class == "name" or (word_class == "noun" and cue is None))
