"""What simulated accounts say. In a template, {0} and {1} are things from the account's topic."""

TOPICS = {
    "football": ["the cup final", "our new striker", "that penalty", "the league table", "the away match"],
    "politics": ["the election", "the budget vote", "the new minister", "the senate debate", "the tax bill"],
    "music": ["the new album", "last night's concert", "that guitar solo", "the jazz festival", "this playlist"],
    "tech": ["the phone update", "my laptop", "the new chip", "this open source library", "the robot demo"],
    "food": ["homemade bread", "the noodle place", "this curry recipe", "morning coffee", "the farmers' market"],
    "health": ["the flu vaccine", "my morning run", "the hospital waiting list", "a good night's sleep", "yoga"],
    "money": ["the stock market", "interest rates", "the price of rent", "this crypto coin", "quarterly earnings"],
    "weather": ["the storm", "this heatwave", "the first snow", "tomorrow's forecast", "the flood warning"],
}
VOICES = {
    "chatty": [
        "I can't stop thinking about {0}",
        "honestly {0} made my whole week",
        "so tired of hearing about {0}, and {1} is no better",
        "does anyone else worry about {0}?",
        "my sister and I argued about {0} all evening, haha",
        "a bit sad about {0} today",
        "not sure what to make of {0} yet",
        "thank you all for the kind words about {0}!",
        "who needs {0} when you have {1}",
        "really angry about {0}. We deserve better",
    ],
    "headlines": [
        "Update: five things to know about {0}",
        "Report: what {0} means for {1}",
        "Analysis: the numbers behind {0}",
        "Latest on {0}, as it happens",
        "Experts weigh in on {0}",
    ],
    "selling": [
        "FREE guide to {0}! Click now",
        "Love {0}? Get 70% off today only",
        "Earn money from {0}, sign up here",
        "Giveaway! Follow and win {0}",
    ],
}
BIOS = {
    "chatty": ["Mostly here for {0}.", "Parent, reader, fan of {0}.", "Thinking about {0} and {1}.", "Hello."],
    "headlines": ["News on {0}.", "Covering {0} and {1}.", "All the latest about {0}."],
    "selling": ["Best deals on {0}! Follow back.", "Free offers daily: {0}.", "DM for promo."],
}
SYLLABLES = ["ba", "cor", "del", "fi", "gan", "hu", "jo", "ka", "lum", "mi", "nor", "pe", "ra", "sol", "tu", "vex"]
PLACES = ["", "", "Northport", "Lakeside", "Old Town", "Eastfield", "worldwide", "Earth"]
SCHEDULERS = ["AutoPoster", "FeedPipe"]
