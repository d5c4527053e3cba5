"""What tools call the parts of a chunk, in a golden file and in a pipeline's output alike."""

# In each, the first that a chunk has is used.
TEXT_KEYS = (
    *("text", "page_content", "pageContent", "content", "chunk_text", "passage_text", "passage"),
    "snippet",
)
ID_KEYS = ("id", "id_", "chunk_id", "node_id", "passage_id")
DOC_ID_KEYS = ("doc_id", "document_id")
PATH_KEYS = ("source", "file_name", "file_path")
# Where loaders and splitters note a chunk's origin. Files come first, as the ids of whole documents
# are random unless the user has set them.
ORIGIN_KEYS = (*PATH_KEYS, "doc_uri", "uri", "url", "ref_doc_id", "source_id")
METADATA_KEYS = ("metadata", "meta")
