"""The settings of ``bpr``, ``srank`` and ``geo-srank``. Each adds to those of the one before."""

from placelore.settings import MAX_DIM, number
from placelore.storage import saved


@saved("guide.bpr.settings")
class BprSettings:
    """The settings of the method ``bpr``.

    Attributes:
        dim: The length of the users' and the places' factors.
        rate: The learning rate.
        epochs: The most passes over the visits. Training stops sooner once the loss has settled.
        user_penalty: How much a user's factors shrink toward zero, at each of their visits.
        place_penalty: How much a place's factors shrink toward zero, at each step that takes it.
        user_pull: How strongly each user is drawn toward their prior, or toward zero without one,
            once in each epoch.
        place_pull: How strongly each place is drawn toward its prior, or toward zero without one,
            once in each epoch.
    """

    dim: int = number(64, 1, MAX_DIM)
    rate: float = number(0.05, 1e-6, 0.5)
    epochs: int = number(200, 1, 10_000)
    user_penalty: float = number(0.015, 0.00001, 1)
    place_penalty: float = number(0.0005, 0.00001, 1)
    user_pull: float = number(0.15, 0, 1000)
    place_pull: float = number(0.3, 0, 1000)


@saved("guide.srank.settings")
class SRankSettings(BprSettings):
    """The settings of the method ``srank``.

    Attributes:
        ridge: The penalty on the linear map from node2vec vectors to priors, relative to those
            vectors' mean square.
        node_dim: The length of the node2vec vectors.
        p: The return parameter of node2vec. With a higher one, a walk steps back less often.
        q: The in-out parameter of node2vec. With a higher one, a walk stays closer to where it was.
        walks: How many walks start from each node.
        length: How many nodes a walk has.
        window: How many steps apart two nodes of a walk may be, and still count as neighbours.
    """

    ridge: float = number(0.5, 0, 1e9)
    node_dim: int = number(32, 1, MAX_DIM)
    p: float = number(1.0, 1 / 64, 64)
    q: float = number(1.0, 1 / 64, 64)
    walks: int = number(6, 1, 1000)
    length: int = number(20, 2, 1000)
    window: int = number(5, 1, 20)


@saved("guide.geo-srank.settings")
class GeoSRankSettings(SRankSettings):
    """The settings of the method ``geo-srank``.

    Attributes:
        within_km: Places that are closer than this many kilometres are linked in their graph.
    """

    within_km: float = number(0.2, 0.001, 1000)
