"""Rich results for articles, recipes, media, discussions and the site itself."""

from crawler.checks.rich_results.definitions import Feature, Rule
from crawler.checks.rich_results.value_limits import (
    at_most,
    date,
    distinct,
    each,
    length,
    like,
    never,
    one_of,
    whole,
)

_BODY = "text/image/video"
_COMMENTS = "comment comment.comment comment.comment.comment"
_ANSWERS = "mainEntity.acceptedAnswer mainEntity.suggestedAnswer"
_STEPS = "recipeInstructions recipeInstructions.itemListElement"
_CREDIT = "creator/creditText/copyrightNotice/license"
_SECOND = "seek_to_second_number"
_SEEK = (
    like("target", rf".*\{{{_SECOND}\}}.*", f"a URL that holds {{{_SECOND}}}"),
    like("startOffset-input", f"required name={_SECOND}", f"required name={_SECOND}"),
)

CONTENT = (
    Feature(
        "article",
        "Article",
        "Article",
        when="!@SocialMediaPosting/@BlogPosting",
        rules=(
            Rule(recommended="author dateModified datePublished headline image"),
            Rule(recommended="name url/sameAs", at="author"),
        ),
    ),
    Feature(
        "dataset",
        "Dataset",
        "Dataset",
        when="!@DataFeed",
        via="hasPart isPartOf",
        rules=(
            Rule(
                "name description",
                "creator identifier keywords license url distribution",
                checks=(length("description", 50, 5000, error=True),),
            ),
            Rule("contentUrl", "encodingFormat", at="distribution"),
        ),
    ),
    Feature(
        "discussion-forum",
        "Discussion forum",
        "SocialMediaPosting",
        when="!@BlogPosting",
        rules=(
            Rule(
                "author datePublished", "url interactionStatistic", checks=(date("datePublished"),)
            ),
            Rule(f"{_BODY}/articleBody/url"),
            Rule("name", "url", at="author"),
            Rule(f"author datePublished {_BODY}", at=_COMMENTS, when="!creativeWorkStatus=Deleted"),
            Rule(
                "userInteractionCount interactionType",
                at="interactionStatistic comment.interactionStatistic "
                "author.agentInteractionStatistic comment.author.agentInteractionStatistic",
            ),
        ),
    ),
    Feature(
        "education-qa",
        "Education Q&A",
        "Quiz",
        when="!hasPart.suggestedAnswer !hasPart.eduQuestionType/hasPart.eduQuestionType=Flashcard",
        rules=(
            Rule("hasPart", "about educationalAlignment"),
            Rule(
                "text eduQuestionType acceptedAnswer",
                at="hasPart",
                checks=(one_of("eduQuestionType", "Flashcard"), at_most("acceptedAnswer")),
            ),
            Rule(
                at="educationalAlignment",
                checks=(one_of("alignmentType", "educationalSubject educationalLevel"),),
            ),
        ),
    ),
    Feature(
        "factcheck",
        "Fact check",
        "ClaimReview",
        retired="being phased out since 2025-06-12",
        rules=(
            Rule("claimReviewed reviewRating url", "author itemReviewed"),
            Rule("name/url", at="author"),
            Rule("name", at="itemReviewed.author"),
            Rule("alternateName/name", "bestRating ratingValue worstRating", at="reviewRating"),
        ),
    ),
    Feature(
        "image-license-metadata",
        "Image licence",
        "ImageObject",
        via="*",
        when=f"{_CREDIT}/acquireLicensePage",
        rules=(
            Rule(
                f"contentUrl/url {_CREDIT}",
                "acquireLicensePage creator creditText copyrightNotice license",
            ),
        ),
    ),
    Feature(
        "math-solvers",
        "Math solver",
        "MathSolver",
        rules=(
            Rule("url usageInfo potentialAction", "inLanguage"),
            Rule(
                "learningResourceType",
                when="@LearningResource",
                checks=(like("learningResourceType", "(?i)math solver", "Math Solver"),),
            ),
            Rule("target mathExpression-input", "eduQuestionType", at="potentialAction"),
        ),
    ),
    Feature(
        "paywalled-content",
        "Paywalled content",
        "CreativeWork",
        when="!@Dataset|WebPageElement isAccessibleForFree=false/hasPart.isAccessibleForFree=false",
        rules=(
            Rule("isAccessibleForFree"),
            Rule(
                recommended="cssSelector isAccessibleForFree",
                at="hasPart",
                when="@WebPageElement",
                checks=(like("cssSelector", r"\..+", "a .class selector"),),
            ),
        ),
    ),
    Feature(
        "profile-page",
        "Profile page",
        "ProfilePage",
        rules=(
            Rule("mainEntity", "dateCreated dateModified"),
            Rule("name/alternateName", "description image sameAs", at="mainEntity"),
        ),
    ),
    Feature(
        "qapage",
        "Q&A page",
        "QAPage",
        rules=(
            Rule("mainEntity", checks=(at_most("mainEntity"),)),
            Rule(
                "name answerCount",
                "author datePublished text upvoteCount",
                at="mainEntity",
                checks=(whole("answerCount"),),
            ),
            Rule("acceptedAnswer/suggestedAnswer", at="mainEntity", when="!answerCount=0"),
            Rule(
                at="mainEntity",
                checks=(
                    each("answerCount", lambda text: text != "0", "above zero")._replace(
                        disqualifies=True
                    ),
                ),
            ),
            Rule("text", "author datePublished upvoteCount url", at=_ANSWERS),
            Rule(
                "text",
                at="mainEntity.comment mainEntity.acceptedAnswer.comment "
                "mainEntity.suggestedAnswer.comment",
            ),
        ),
    ),
    Feature(
        "recipe",
        "Recipe",
        "Recipe",
        rules=(
            Rule(
                "name image",
                "aggregateRating author datePublished description keywords nutrition.calories "
                "recipeCategory recipeCuisine recipeIngredient recipeInstructions recipeYield "
                "totalTime/prepTime+cookTime video",
            ),
            Rule(
                "url/contentUrl",
                at="image",
                when="@ImageObject !^image.image.url !^image.image.contentUrl",
            ),
            Rule("recipeYield", when="nutrition.calories"),
            Rule("name itemListElement", at="recipeInstructions", when="@HowToSection", extra=True),
            Rule("text/itemListElement", at=_STEPS, when="@HowToStep", extra=True),
            Rule(
                "text",
                at="recipeInstructions.itemListElement "
                "recipeInstructions.itemListElement.itemListElement",
                when="@HowToDirection|HowToTip",
                extra=True,
            ),
        ),
    ),
    Feature(
        "site-names",
        "Site name",
        "WebSite",
        home_only=True,
        page="site-names",
        rules=(Rule("name url", "alternateName"),),
    ),
    Feature(
        "speakable",
        "Speakable",
        "Article WebPage",
        when="speakable/speakable@SpeakableSpecification",
        rules=(
            # schema.org spells it xpath, and Google xPath.
            Rule(
                "cssSelector/xPath/xpath",
                at="speakable",
                checks=(never("cssSelector", "xPath/xpath", "absent where xPath is given"),),
            ),
        ),
    ),
    Feature(
        "video",
        "Video",
        "VideoObject",
        via="video recipeInstructions.video itemListElement",
        rules=(
            Rule(
                "name thumbnailUrl/thumbnail uploadDate",
                "contentUrl/embedUrl description duration",
                checks=(
                    date("uploadDate"),
                    distinct("hasPart", "startOffset", "clips that start at different times"),
                ),
            ),
            Rule(
                "isLiveBroadcast startDate",
                "endDate",
                at="publication",
                when="@BroadcastEvent",
                extra=True,
            ),
            Rule("name startOffset url", "endOffset", at="hasPart", when="@Clip", extra=True),
            Rule(
                "target startOffset-input",
                at="potentialAction",
                when="@SeekToAction",
                checks=_SEEK,
                extra=True,
            ),
        ),
    ),
)
