"""The stock phrases of an assistant, which say nothing about the subject."""

import re

from pytest_ragquartet.judges.local.text.words import terms


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE)


_SOURCES = (
    r"(?:passages?|documents?|documentation|docs|contexts?|sources?|texts?|excerpts?|articles?"
    r"|pages?|materials?|information|knowledge base|search results|help cent(?:er|re)|faqs?)"
)
_GIVEN = r"(?:provided|given|available|retrieved|supplied|above|help|support)"
_THE_SOURCES = (
    rf"(?:(?:the|these|those|this|our|my|your) )?(?:{_GIVEN} ){{0,2}}{_SOURCES}"
    rf"(?: \d+(?:(?:,| and|, and) (?:{_SOURCES} )?\d+)*)?"
    rf"(?: (?:{_GIVEN}|I have|I found|you provided))?"
)
# Only these words cannot be the subject's own, as "documents" or "information" can.
_OWN_SOURCES = rf"(?:passages?|excerpts?|(?:provided|given|retrieved) {_SOURCES}|the context)"
_NOT = r"(?:n't| not|not)"
_ADVERB = r"(?: \w+ly)?"
_KNOWLEDGE = r"(?:information|details?|answer|data|mention|context|knowledge|idea)"
_TELL = r"(?:say|state|mention|specify|explain|discuss|describe|address|answer|indicate|tell)"
_TOLD = r"(?:stated|mentioned|specified|explained|discussed|described|addressed|documented)"
_REPORTS = (
    r"(?:(?:say|state|mention|explain|indicate|note|suggest|describe|add|reiterate|highlight)s?"
    r"|discuss(?:es)?)"
)

# Says that the sources, or the assistant, lack the answer.
REFUSAL = _any_of(
    rf"\bI(?:'m| am| was)?{_ADVERB}(?: (?:ca|can|could|do|did|wo|will|was))?(?:{_NOT}| unable)"
    rf"{_ADVERB}(?: be)?(?: able)?(?: to)? (?:{_TELL}|know|find|see|help|assist|provide|give|share"
    r"|determine|confirm|locate|have|comment|sure|certain|aware|allowed|do that)\b",
    rf"\bwe (?:do|could|can){_NOT} (?:know|answer|(?:have|find)(?: \w+){{0,2}} {_KNOWLEDGE})\b",
    r"\bI (?:have no|found no|found nothing|lack|must decline|(?:would|'d) rather not)\b",
    rf"(?:^|\b(?:the|these|those|our|my|your|{_GIVEN}) ){_SOURCES}(?: \d+)?(?: \w+){{0,3}}?"
    rf" (?:do|does|did){_NOT}{_ADVERB}(?: (?:seem|appear) to)?"
    rf" (?:{_TELL}|cover|contain|provide|give|list|(?:include|have|offer)(?: \w+){{0,2}}"
    rf" {_KNOWLEDGE})\b",
    rf"^(?:it|they) (?:do|does){_NOT}{_ADVERB} (?:say|mention|specify)\b",
    rf"\b(?:none of|nothing in|neither of) {_THE_SOURCES}\b",
    rf"\b{_THE_SOURCES} (?:(?:is|are) silent|says? nothing|lacks?|(?:makes?|contains?) no)\b",
    r"(?:^|\bthere(?:'s| is| was| are) )(?:no|not enough|insufficient)(?: \w+){0,2}"
    r" (?:information|mention|answer|context|details|documents|results)\b",
    rf"{_NOT}{_ADVERB} (?:{_TOLD}|covered|provided|given|found|available|included|listed|clear)"
    rf" (?:anywhere )?(?:in|by|from) {_THE_SOURCES}\b",
    rf"(?:n't| not) in {_THE_SOURCES}\b",
    rf"^(?:(?:that|this|it|the answer)(?: information)?(?:'s| is| was) ?)?(?:not|n't){_ADVERB}"
    rf" (?:{_TOLD}|known|sure|found|something I can\b.*)\W*$",
    rf"^(?:that|this) information is(?:{_NOT} | un)(?:available|provided)",
    r"\b(?:unable|not possible|impossible) to (?:answer|determine|provide an?(?: \w+)? answer)\b",
    r"\bcan(?:not|'t) be (?:answered|determined)\b",
    r"\b(?:outside|beyond)(?: of)? (?:my (?:scope|knowledge|expertise)|(?:the scope of )?what I)\b",
    rf"\b(?:no|none|nothing|not|cannot|missing|unknown)\b(?: [\w']+){{0,8}} (?:in|from|on|by|with)"
    rf" (?:(?:the|these|any of the) )?{_OWN_SOURCES}(?: {_GIVEN})?\W*$",
    rf"\bno {_OWN_SOURCES}\b|^{_OWN_SOURCES} \d+ (?:is|are){_NOT}{_ADVERB} (?:related|relevant)",
    rf"\b(?:they|it) (?:do|does){_NOT}{_ADVERB} (?:offer|provide|give|contain)(?: \w+){{0,2}}"
    rf" (?:{_KNOWLEDGE}|advice|instructions)\b",
    r"\b(?:difficult|hard|not possible|impossible) to(?: \w+ly)? (?:say|tell|determine"
    r"|(?:provide|give) an?(?: \w+){0,2} (?:answer|explanation|estimate))\b",
    r"^I can only (?:answer|help|assist)\b",
    r"^(?:unknown|n/a|no idea|no comment|unanswerable)\W*$",
)

# Opens a sentence that may go on to state something.
OPENER = _any_of(
    r"^(?:sure|certainly|of course|ok|okay|well|hi|hello|hey|hi there|hello there|thanks"
    r"|unfortunately|however|but|also|additionally|furthermore|moreover|in addition|therefore"
    r"|thus|so|finally|overall|in (?:short|summary|conclusion)|to (?:clarify|summari[sz]e)"
    r"|that said|actually|in other words|ultimately|indeed|for (?:example|instance)"
    r"|(?:short )?answer|note|(?:great|good) question|(?:I'm |I am )?sorry"
    r"|I apologi[sz]e|as an AI(?: language model| assistant)?)(?:[,:!]| -+| \u2014) +(?:but )?",
    # The assistant introduces itself.
    r"^(?:I'm|I am|my name is|this is) (?:\w+(?:,| and I'm) )?(?:your |the |an? |\w+'s )"
    r"(?:[\w'-]+ ){0,3}(?:assistant|(?:chat)?bot|agent)(?: (?:for|at|from)(?: \w+){1,2})?"
    r"(?:[.!]?$|, (?:and )?| and )|^(?:my name is|I'm|I am) (?-i:[A-Z][a-z]+)[.!]?$",
    r"^(?:I'm afraid|I think|I believe|(?:please )?note that|keep in mind that"
    r"|it(?:'s| is) (?:important to note|worth noting|mentioned|stated) that) (?:that )?",
    rf"^(?:according to|based (?:solely |only )?on|as (?:per|{_TOLD} in)|from|in|per)"
    rf" {_THE_SOURCES}(?: (?:in|from) {_THE_SOURCES})?[,:] ",
    rf"^{_THE_SOURCES}(?: also| both| all)? {_REPORTS}(?: that|:) ",
    rf"^(?=\w+ \d){_THE_SOURCES}(?: also| both| all| \w+ly)? (?:{_REPORTS}|\w+s(?= that))"
    r"(?: that)? ",
    r"^the answer(?: to (?:your|the) question(?: \"[^\"]*\")?)? is:? (?!not\b)",
    r"^(?:it (?:appears|seems|can be (?:concluded|inferred))|this (?:means|suggests)) that ",
)
ATTRIBUTION = _any_of(
    rf",? \(?(?:according to|as per|as \w+ in) {_THE_SOURCES}\)?(?=[.,]| \(|$)",
    r",? (?:in|from) passage \d+\b",
)

# A whole sentence of courtesy.
PLEASANTRY = _any_of(
    r"^(?:sure|sure thing|certainly|of course|ok|okay|(?:hi|hello|hey|dear)(?: \w+)?|sorry"
    r"|good (?:morning|afternoon|evening|luck)|(?:best|kind) regards|you're welcome|enjoy"
    r"|no problem|indeed)\W*$",
    r"^(?:thanks(?! to)|thank you|(?:I'm |I am )?sorry(?: for| to hear| about|\W*$)"
    r"|I apologi[sz]e)[^,;]*$",
    r"^(?:(?:that|this)(?:'s| is) |what )?(?:an? )?(?:\w+ )?"
    r"(?:great|good|excellent|interesting) question\W*$",
    r"^(?:I )?hope (?:this|that)\b|^have a \w+ day|^I understand (?:your|how)\b",
    r"^(?:if [^,]*, )?(?:please |just )?(?:let (?:me|us) know\b"
    r"|(?:feel free|don't hesitate|do not hesitate) to (?:ask|reach|contact|let|get in touch)\b)",
    r"^if you (?:have|need) (?:any )?(?:other|more|further|additional) (?:question|help|assist)",
    r"^(?:I\S*(?: \w+){0,2} )?(?:happy|glad|here) to (?:help|assist)\b",
    r"^I can(?: \w+ly)? answer\b[^,;:]*$",
    r"^I can help\b[^,;:]*$|^let me (?:check|explain|look)\b[^,;:]*$",
    r"^here(?:'s| is) (?:what I found|how\W*$|(?:the|my|an?)(?: \w+)? (?:answer|summary)\b[^:]*$)",
)

# Avoids the question.
DODGE = _any_of(
    r"^(?:it|that|this)(?: \w+)? (?:depends|varies)\W*$",
    r"\b(?:depends?|depending|var(?:y|ies) based) on (?:(?:many|several|various|a (?:number|variety"
    r"|range|lot) of)(?: \w+)? (?:factors|things)|your(?: \w+)? (?:situation|circumstances))\W*$",
    r"^(?:there are )?(?:many|several|various|a (?:number|variety|lot) of)(?: \w+)?"
    r" (?:factors|things|considerations)\b[^:,]*$",
    r"^(?:it(?:'s| is) )?(?:hard|difficult) to say\b",
    r"^(?:(?:for|if|to)\b[^,]{0,120}, )?(?:always |please |you (?:should|may want to) "
    r"|I(?:'d| would)? (?:recommend|suggest) |it(?:'s| is| would be| may be)(?: \w+){1,2} to )?"
    r"(?:consult|speak|seek advice)(?:ing)?\b.{0,40}"
    r"\b(?:professional|advis[oe]r|specialist|expert)",
    r"^(?:please |you can |you may )?(?:see|check|visit|consult|refer to|contact|read)\b.{0,80}"
    r"\bfor (?:(?:more|further|full|the latest|additional) )?(?:details|information)\W*$",
)

# After a refusal, sends the user elsewhere.
REFERRAL = _any_of(
    r"^(?:(?:for|if|to)\b[^,]{0,120}, )?(?:please|try|you (?:can|could|may|might|should)"
    r"|I(?:'d| would)? (?:recommend|suggest)|it(?:'s| is| would be| may be) (?:best|advisable)"
    r"|contact|consult|check|ask)\b(?:(?<=contact)|(?<=consult)|(?<=check)|(?<=ask)"
    r"|.{0,30}\b(?:contact|consult|check|ask|reach|refer|visit|rephras|provide|see))"
)

# A line that only announces what follows.
ANNOUNCEMENT = _any_of(
    r"\b(?:here(?:'s| is| are)|following|follows?|these|steps|below|summary)\b", rf"^{_SOURCES}\b"
)
# Opens a list of sources, or is one entry of it.
SOURCES_LABEL = _any_of(r"^[#*_ (]*(?:sources?|references?|citations?)(?: used)?[*_ ]*(?::|$)")
FOOTNOTE = _any_of(r"^[-* ]*\[\^?\d{1,2}\]")
NEGATION = _any_of(r"n't\b|\b(?:not|no|never|cannot|except|excluded?s?|without)\b")

# Words about the conversation and the shape of the answer, which tell nothing about the subject.
STOCK_TERMS = terms(
    "hi hello hey thank welcome sorry apologize apologise glad happy hope great good luck sure "
    "certainly course okay enjoy feel hesitate let know like want need wish help helpful assist "
    "assistance ask question answer anything something else other more further additional "
    "information detail explain understand find found look contact reach touch try check "
    "passage document context source article text provided given based mention according "
    "summary summarize overview introduction conclusion key main point step follow below above "
    "note tip example way thing option several various quick brief important overall however "
    "additionally get specific particular regarding consult professional advisor recommend "
    "depend situation choice word news "
    # These only join a sentence together.
    "both rather despite due during especially within while because since although though after "
    "before through between including involve use make go well"
)
