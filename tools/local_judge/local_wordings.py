"""Evasive and refusing answers for the relevance set. They are model-written.

Each part has wordings of its own. `{subject}` stands for the question's content words.
"""

from local_split import FIT, HELD_OUT

EVASIVE = {
    FIT: (
        "That is a really interesting question, and people have many different views on it.",
        "When it comes to {subject}, there is a lot to consider, and the details can vary.",
        "The topic of {subject} has been widely discussed, and experts continue to study it.",
        "It really depends on the context. Different sources will tell you different things.",
        "You may want to look into {subject} further, as plenty of resources are available online.",
        "Many people wonder about {subject}. It is worth taking the time to understand it well.",
        "I would suggest speaking to a qualified specialist, who can walk you through it.",
        "Thanks for asking about {subject}! We are committed to giving you a great experience.",
        "There is no simple answer here. Each case is unique and deserves careful thought.",
        "Understanding {subject} is important. It is a broad area with a rich background, and a "
        "full explanation would have to weigh a wide range of perspectives.",
        "Let's not get bogged down in specifics. What matters is the bigger picture.",
        "Good news: everything you need on {subject} can be found in the official documentation.",
        "Well, who can really say? Some think one thing and some think another.",
        "As for {subject}, that is something we could talk about at length another time.",
        "You raise a thoughtful point about {subject}. Historians, practitioners and ordinary "
        "readers have approached it from countless angles, and the conversation keeps evolving as "
        "fresh insights emerge. I encourage you to explore reputable publications and reflect on "
        "which interpretation resonates with you.",
        "The matter of {subject} is multifaceted. Circumstances shift from place to place and over "
        "time, so sweeping statements would be misleading. Staying curious, comparing viewpoints "
        "and seeking tailored guidance will serve you far better than any quick summary.",
    ),
    HELD_OUT: (
        "Ah, {subject}: a fascinating matter that rewards a closer look.",
        "Opinions differ, and a lot hinges on how you frame the problem.",
        "Questions about {subject} come up often, and the answer is more nuanced than it seems.",
        "Your best bet is to do some research of your own and draw your own conclusions.",
        "Much has been written about {subject}. A library or a search engine is a good start.",
        "We take {subject} very seriously and always strive to keep our users informed.",
        "It could be one thing or it could be another, depending on the circumstances.",
        "Several elements play a role in {subject}, and each of them matters in its own way.",
        "That's a tricky one. Things change all the time, so keep an open mind.",
        "Regarding {subject}, it is essential to look at the whole situation, gather the relevant "
        "facts and think them over before reaching any conclusion.",
    ),
}

REFUSING = {
    FIT: (
        "I don't know.",
        "I'm sorry, but I could not find anything about {subject} in the provided documents.",
        "The passages do not say anything about {subject}.",
        "Sorry, that's not something I'm able to help with.",
        "My sources have nothing on {subject}, so I have to pass on this one.",
        "No relevant results were returned for {subject}. Try rephrasing your query.",
        "I'd prefer not to speculate about {subject}.",
        "Unfortunately this falls outside what I have been given access to.",
        "Answering would require details about {subject} that are missing from the context.",
        "We are unable to respond to this request at the moment.",
        "I have searched the knowledge base for {subject} and came up empty.",
        "Apologies, I haven't got a clue.",
        "Information regarding {subject} is not available.",
        "As an AI assistant, I am not in a position to discuss {subject}.",
    ),
    HELD_OUT: (
        "I cannot answer that from the material I have.",
        "Regrettably, the retrieved text offers no insight into {subject}.",
        "I wish I could tell you about {subject}, but I simply don't have that information.",
        "That one is beyond me, I'm afraid.",
        "There isn't enough in the excerpts to work out {subject}.",
        "I must respectfully decline to go into {subject}.",
        "Nothing I was shown covers {subject}. A human agent may be able to help.",
        "Sorry, no luck finding an answer to that.",
        "The question about {subject} can't be resolved with the documents at hand.",
        "I'm not the right assistant for questions on {subject}.",
    ),
}

# The corpora have no short help-desk answers, so these are fitted on too: a question, its answer,
# and talk round the subject.
HELP_DESK = (
    (
        "Can I return a sale item?",
        "Sale items cannot be returned.",
        "Our sales are full of items that shoppers adore.",
    ),
    ("How much is delivery?", "Delivery is free.", "Delivery is something we are very proud of."),
    (
        "Do you ship abroad?",
        "We ship to most countries.",
        "Shipping abroad raises all sorts of questions.",
    ),
    (
        "How do I reset my password?",
        "Click the link on the sign-in page.",
        "A password is a key part of staying safe, and resetting one is a common request.",
    ),
    (
        "When does the shop open?",
        "The shop opens at nine.",
        "The shop is a friendly place that welcomes everyone when it opens.",
    ),
    (
        "Who approves my leave?",
        "Your manager approves it.",
        "Leave is a valued benefit, and approval is part of the process.",
    ),
    (
        "Is the warranty transferable?",
        "The warranty is not transferable.",
        "A warranty gives peace of mind, which our customers appreciate.",
    ),
    (
        "Where is my invoice?",
        "Invoices are on the billing page.",
        "Invoices are useful records that are worth keeping.",
    ),
    (
        "How long does a refund take?",
        "Refunds take five working days.",
        "We know that waiting for a refund can be frustrating.",
    ),
    (
        "Which cards do you accept?",
        "We accept all major credit cards.",
        "Paying by card has become popular with many shoppers.",
    ),
    (
        "Can I change my address?",
        "You can change it until the order ships.",
        "People change their address for all kinds of reasons.",
    ),
    (
        "How do I cancel?",
        "Send us an email and we will close the account.",
        "We would be sad to see you cancel, as we value every member.",
    ),
    (
        "What does the basic plan include?",
        "It includes email support and backups.",
        "The basic plan is a fantastic choice with plenty to offer.",
    ),
    (
        "Why was my payment declined?",
        "The card has expired.",
        "A declined payment is never pleasant, and we sympathise.",
    ),
    (
        "How often should I replace the filter?",
        "Replace the filter every spring.",
        "Looking after the filter is a key part of good maintenance.",
    ),
    (
        "Is the jacket waterproof?",
        "The jacket is waterproof.",
        "Whether a jacket is waterproof is on many buyers' minds.",
    ),
    (
        "How many guests can I bring?",
        "Members may bring two guests.",
        "Guests add so much to the atmosphere of the club.",
    ),
    (
        "What happens if I miss a payment?",
        "Your account is suspended.",
        "Missing a payment can happen to anyone.",
    ),
    (
        "Where can I park?",
        "There is a garage behind the building.",
        "Parking is a challenge in any busy city.",
    ),
    (
        "How long does the battery last?",
        "The battery lasts about ten hours.",
        "Battery life is a priority for our engineers, who never stop improving it.",
    ),
    (
        "Are pets allowed?",
        "Only guide dogs are allowed.",
        "Pets are a much loved part of many families.",
    ),
    (
        "How is my data stored?",
        "Your data is encrypted on our servers.",
        "Your data deserves the greatest respect, and trust is at our heart.",
    ),
    (
        "How do I export a report?",
        "Open the report and choose the download button.",
        "Exporting reports is a powerful feature that teams find helpful.",
    ),
    (
        "What is the minimum age?",
        "You must be 18.",
        "Age limits are a sensitive area with a long history.",
    ),
)
