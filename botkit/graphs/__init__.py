"""The graph type; walks, embeddings and centralities; completion and synthesis."""
