"""Words that an answer does not offer. They can still be searched for.

The lists are model-labelled. Each entry is a regular expression, folded as tokens are.
"""

import numpy as np
import pandas as pd

# These are obscene within any word, as in a hashtag.
_ANYWHERE = """
    fuck bitch asshole arsehole bullshit motherf nigga nigger faggot blowjob dickhead scheiss
    хуй пизд
"""
# These are so only as whole words, since "shiitake", "cocktail" and "Scunthorpe" are not.
_WHOLE_WORDS = """
    (holy|horse|dip|bat|ape|chicken)?shit(s|e|ty|tier|tiest|ting|show|hole|head|load|storm|faced)?
    fuk+(in|ing)? fck(in|ing)? (bad|dumb|jack|kick|fat|smart)?ass(es)? arse cunts? twats?
    wank(er|ers|ing)? bollocks bastards? piss(ed|ing)? puss(y|ies)? cocks tits titt(y|ies) boobs
    sluts? slutty whores? hoes fags? dykes trann(y|ies) retard(ed|s)? kikes? spics? chinks?
    (god)?damn(ed|it)? dammit crap(py)? douche(bag)?s? horny jizz .*porno? wtf stfu gtfo omfg
    lmf?ao+ fml put(a|o|as|os|ain|e|tana) mierda joder pendej[oa]s? cabron(es)? chinga(r|da|do)?
    verga culo maricon gilipollas merd[ae] caralho porra foda(se)? buceta connard connasse salope
    encule cazzo vaffanculo stronz[oa] arsch(loch)? fick(en|t)? fotze hure kut klootzak kurwa chuj
    jebac vittu vitun perkele saatana paska kyrpa javla fitta бля(ть|дь)? сука [её]бат?ь?
    씨발 시발 존나 개새끼 병신 傻逼 他妈 肏 クソ
"""


def obscene(words: pd.Series) -> np.ndarray:
    """Say which folded words are obscenities or slurs."""
    anywhere = "|".join(_ANYWHERE.split())
    whole_words = "|".join(_WHOLE_WORDS.split())
    pattern = f"{anywhere}|^({whole_words})$"
    pattern = pattern.replace("(", "(?:")  # pandas warns of groups that capture.
    return words.str.contains(pattern).to_numpy(bool)
