"""The paper's experimental design: its classes and the values of each attribute."""

COLORS = ("blue", "brown", "gray", "green", "orange", "pink", "purple", "red", "yellow")
SIZES = ("small", "medium", "large")
TEXTURES = ("smooth", "bumpy")
ATTRIBUTES = ("color", "size", "texture")

# The paper's bins for the share of pixels that are not background.
SIZE_BINS = {"small": (0.0, 0.2), "medium": (0.2, 0.7), "large": (0.7, 1.0)}
SIZE_SYNONYMS = {"big": "large", "huge": "large", "little": "small", "tiny": "small"}

# Spelled as in the authors' prompts.
CLASSES = (
    "abacus", "apple", "axe", "babushkadolls", "bagel", "ball", "basket", "bell", "bird", "bonzai",
    "bread", "butterfly", "calculator", "camera", "candle", "cookie", "doll", "doorknob",
    "dresser", "dumbell", "earrings", "fan", "goggle", "grill", "handbag", "handgun",
    "handheldgame", "headband", "helmet", "horse", "keyboard", "lantern", "lei", "lipstick",
    "lock", "meat", "microwave", "muffin", "nailpolish", "ornament", "pen", "phone", "pillow",
    "pipe", "pitcher", "powerstrip", "pumpkin", "rabbit", "ring", "saddle", "saltandpeppershake",
    "seashell", "sippycup", "sodacan", "stapler", "stool", "suitcase", "telescope",
    "tennisracquet", "toothpaste", "train", "tree", "tricycle", "trophy", "trumpet", "vase",
    "wineglass",
)  # fmt: skip
CLASS_TEST_CLASSES = (
    "apple", "bagel", "basket", "bell", "bird", "bread", "butterfly", "camera", "cookie", "fan",
    "horse", "pen", "phone", "pillow", "pumpkin", "rabbit", "ring", "seashell", "stool",
    "toothpaste", "train", "tree", "tricycle",
)  # fmt: skip
QUICK_CLASSES = ("apple", "bell", "camera", "rabbit", "stool", "train")
MIN_CLASSES = 4  # A class test needs the true class and three distractors.
