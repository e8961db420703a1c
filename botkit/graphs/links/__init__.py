"""The four learnt link predictors of graph synthesis §2.3.3."""
