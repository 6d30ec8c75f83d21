# Recall and NDCG, for recipe=inspire or a set in INSPIRE's format.
kind: retrieval
