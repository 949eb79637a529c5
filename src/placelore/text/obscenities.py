"""Words that an answer does not offer. They can still be searched for."""

import numpy as np
import pandas as pd

# Model-labelled, and folded as tokens are. These are obscene within any word, as in a hashtag,
_ANYWHERE = "fuck|bitch|asshole|arsehole|bullshit|motherf|nigga|nigger|faggot|blowjob|dickhead|scheiss|хуй|пизд"
# and these only as whole words, since "shiitake", "cocktail" and "Scunthorpe" are not.
_WHOLE = """
    (holy|horse|dip|bat|ape|chicken)?shit(s|e|ty|tier|tiest|ting|show|hole|head|load|storm|faced)?
    fuk+(in|ing)? fck(in|ing)? (bad|dumb|jack|kick|fat|smart)?ass(es)? arse cunts? twats? wank(er|ers|ing)?
    bollocks bastards? piss(ed|ing)? puss(y|ies)? cocks tits titt(y|ies) boobs sluts? slutty whores? hoes
    fags? dykes trann(y|ies) retard(ed|s)? kikes? spics? chinks? (god)?damn(ed|it)? dammit crap(py)?
    douche(bag)?s? horny jizz .*porno? wtf stfu gtfo omfg lmf?ao+ fml put(a|o|as|os|ain|e|tana) mierda joder
    pendej[oa]s? cabron(es)? chinga(r|da|do)? verga culo maricon gilipollas merd[ae] caralho porra foda(se)?
    buceta connard connasse salope encule cazzo vaffanculo stronz[oa] arsch(loch)? fick(en|t)? fotze hure
    kut klootzak kurwa chuj jebac vittu vitun perkele saatana paska kyrpa javla fitta бля(ть|дь)? сука
    [её]бат?ь? 씨발 시발 존나 개새끼 병신 傻逼 他妈 肏 クソ
"""
_OBSCENE = f"{_ANYWHERE}|^({'|'.join(_WHOLE.split())})$".replace("(", "(?:")


def obscene(words: pd.Series) -> np.ndarray:
    """Which folded words are obscenities or slurs."""
    return words.str.contains(_OBSCENE).to_numpy(bool)
