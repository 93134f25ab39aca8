"""Text or a document in, segments to the decoder, text out."""
