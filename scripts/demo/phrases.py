"""Invented sentences in four languages: an opening, then a clause of low, even or high mood."""

import numpy as np

_PHRASES = {
    "en": {
        "opening": "Lately|This week|Most days|These days|Since spring|In the evenings|At weekends",
        "low": "I feel tired and empty|I cannot sleep at all|nothing gives me any joy|"
        "I feel hopeless and sad|I stay alone in bed|everything feels too heavy|"
        "I blame myself for it all|I cry without a reason",
        "even": "I take the bus to work|I cook rice for dinner|I read the local news|"
        "I water the plants|I work at the office|I tidy the kitchen",
        "high": "I feel happy and rested|I laugh a lot with friends|I really enjoy my work|"
        "I have plenty of energy|I love my morning walks|life feels good to me|"
        "I am excited about my plans|I have fun with my family",
    },
    "es": {
        "opening": "Hoy|Esta semana|Últimamente|Por las tardes|Casi siempre|Desde marzo|Estos días",
        "low": "me siento triste y vacío|no consigo dormir|nada me da alegría|no tengo esperanza|"
        "lloro sin motivo|todo me pesa demasiado|me encierro a solas|no tengo fuerzas para nada",
        "even": "voy al trabajo en tren|preparo sopa para cenar|leo el periódico|"
        "riego las plantas|hago la compra|ordeno la casa",
        "high": "me siento feliz y descansado|me río mucho con mis amigos|disfruto de mi trabajo|"
        "tengo mucha energía|me encanta pasear|la vida me sonríe|estoy ilusionado con mis planes",
    },
    "zh": {
        "opening": "最近|这个星期|今天|每天晚上|这几个月|周末的时候|开学以后",
        "low": "我觉得又累又空虚|我整夜睡不着|什么事都让我高兴不起来|我感到很绝望|"
        "我常常无缘无故地哭|我只想一个人躺着|我总是责怪自己|我一点力气也没有",
        "even": "我坐地铁去上班|我在家煮面条|我看了一会儿新闻|我给花浇水|我去超市买菜|我收拾了房间",
        "high": "我觉得很开心|我和朋友玩得很愉快|我很喜欢自己的工作|我精力充沛|我喜欢出去散步|"
        "我对未来充满期待|我和家人过得很幸福",
    },
    "de": {
        "opening": "Zurzeit|Diese Woche|Meistens|Abends|Seit dem Winter|Am Wochenende|Heute",
        "low": "fühle ich mich müde und leer|kann ich nicht schlafen|macht mir nichts Freude|"
        "bin ich traurig und hoffnungslos|weine ich ohne Grund|ist mir alles zu schwer|"
        "bleibe ich allein im Bett",
        "even": "fahre ich mit dem Bus|koche ich Nudeln|lese ich die Zeitung|gieße ich die Blumen|"
        "gehe ich einkaufen|räume ich die Küche auf",
        "high": "bin ich glücklich und erholt|lache ich viel mit Freunden|"
        "macht mir die Arbeit Spaß|habe ich viel Energie|gehe ich gern spazieren|"
        "freue ich mich auf meine Pläne|genieße ich das Leben",
    },
}


def passage(language: str, severity: float, sentences: int, generator: np.random.Generator) -> str:
    """`severity`, from 0 to 1, sets how often a sentence is low and not high in mood."""
    phrases = {part: choices.split("|") for part, choices in _PHRASES[language].items()}
    low = float(np.clip(1.5 * severity - 0.2, 0.03, 0.97))
    moods = generator.choice(
        ["low", "high", "even"], sentences, p=[0.8 * low, 0.8 * (1 - low), 0.2]
    )
    pairs = [(generator.choice(phrases["opening"]), generator.choice(phrases[m])) for m in moods]
    if language == "zh":
        return "".join(f"{opening}{clause}。" for opening, clause in pairs)
    return " ".join(f"{opening} {clause}." for opening, clause in pairs)
