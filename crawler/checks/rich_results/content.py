"""Rich results for articles, recipes, media, discussions and the site itself."""

from crawler.checks.rich_results.definitions import Feature, Needs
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
            Needs(recommended="author dateModified datePublished headline image"),
            Needs(recommended="name url/sameAs", at="author"),
        ),
    ),
    Feature(
        "dataset",
        "Dataset",
        "Dataset",
        when="!@DataFeed",
        via="hasPart isPartOf",
        rules=(
            Needs(
                "name description",
                "creator identifier keywords license url distribution",
                checks=(length("description", 50, 5000, error=True),),
            ),
            Needs("contentUrl", "encodingFormat", at="distribution"),
        ),
    ),
    Feature(
        "discussion-forum",
        "Discussion forum",
        "SocialMediaPosting",
        when="!@BlogPosting",
        rules=(
            Needs(
                "author datePublished", "url interactionStatistic", checks=(date("datePublished"),)
            ),
            Needs(f"{_BODY}/articleBody/url"),
            Needs("name", "url", at="author"),
            Needs(
                f"author datePublished {_BODY}", at=_COMMENTS, when="!creativeWorkStatus=Deleted"
            ),
            Needs(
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
            Needs("hasPart", "about educationalAlignment"),
            Needs(
                "text eduQuestionType acceptedAnswer",
                at="hasPart",
                checks=(one_of("eduQuestionType", "Flashcard"), at_most("acceptedAnswer")),
            ),
            Needs(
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
            Needs("claimReviewed reviewRating url", "author itemReviewed"),
            Needs("name/url", at="author"),
            Needs("name", at="itemReviewed.author"),
            Needs("alternateName/name", "bestRating ratingValue worstRating", at="reviewRating"),
        ),
    ),
    Feature(
        "image-license-metadata",
        "Image licence",
        "ImageObject",
        via="*",
        when=f"{_CREDIT}/acquireLicensePage",
        rules=(
            Needs(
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
            Needs("url usageInfo potentialAction", "inLanguage"),
            Needs(
                "learningResourceType",
                when="@LearningResource",
                checks=(like("learningResourceType", "(?i)math solver", "Math Solver"),),
            ),
            Needs("target mathExpression-input", "eduQuestionType", at="potentialAction"),
        ),
    ),
    Feature(
        "paywalled-content",
        "Paywalled content",
        "CreativeWork",
        when="!@Dataset|WebPageElement isAccessibleForFree=false/hasPart.isAccessibleForFree=false",
        rules=(
            Needs("isAccessibleForFree"),
            Needs(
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
            Needs("mainEntity", "dateCreated dateModified"),
            Needs("name/alternateName", "description image sameAs", at="mainEntity"),
        ),
    ),
    Feature(
        "qapage",
        "Q&A page",
        "QAPage",
        rules=(
            Needs("mainEntity", checks=(at_most("mainEntity"),)),
            Needs(
                "name answerCount",
                "author datePublished text upvoteCount",
                at="mainEntity",
                checks=(whole("answerCount"),),
            ),
            Needs("acceptedAnswer/suggestedAnswer", at="mainEntity", when="!answerCount=0"),
            Needs(
                at="mainEntity",
                checks=(
                    each("answerCount", "zero", lambda text: text != "0", "above zero")._replace(
                        disqualifies=True
                    ),
                ),
            ),
            Needs("text", "author datePublished upvoteCount url", at=_ANSWERS),
            Needs(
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
            Needs(
                "name image",
                "aggregateRating author datePublished description keywords nutrition.calories "
                "recipeCategory recipeCuisine recipeIngredient recipeInstructions recipeYield "
                "totalTime/prepTime+cookTime video",
            ),
            Needs(
                "url/contentUrl",
                at="image",
                when="@ImageObject !^image.image.url !^image.image.contentUrl",
            ),
            Needs("recipeYield", when="nutrition.calories"),
            Needs(
                "name itemListElement", at="recipeInstructions", when="@HowToSection", extra=True
            ),
            Needs("text/itemListElement", at=_STEPS, when="@HowToStep", extra=True),
            Needs(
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
        rules=(Needs("name url", "alternateName"),),
    ),
    Feature(
        "speakable",
        "Speakable",
        "Article WebPage",
        when="speakable/speakable@SpeakableSpecification",
        rules=(
            # schema.org spells it xpath, and Google xPath.
            Needs(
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
            Needs(
                "name thumbnailUrl/thumbnail uploadDate",
                "contentUrl/embedUrl description duration",
                checks=(
                    date("uploadDate"),
                    distinct("hasPart", "startOffset", "clips that start at different times"),
                ),
            ),
            Needs(
                "isLiveBroadcast startDate",
                "endDate",
                at="publication",
                when="@BroadcastEvent",
                extra=True,
            ),
            Needs("name startOffset url", "endOffset", at="hasPart", when="@Clip", extra=True),
            Needs(
                "target startOffset-input",
                at="potentialAction",
                when="@SeekToAction",
                checks=_SEEK,
                extra=True,
            ),
        ),
    ),
)
